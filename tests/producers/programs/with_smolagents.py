from concurrent.futures import ThreadPoolExecutor

from shop import INSTRUCTIONS, fetch, options
from smolagents import OpenAIModel, ToolCallingAgent, tool


def run(task):
    model, tools = OpenAIModel("gpt-4o"), [tool(fetch)]
    counter = ToolCallingAgent(tools, model, name="count", description="Counts something.")
    checker = ToolCallingAgent(
        tools,
        model,
        name="checker",
        instructions=INSTRUCTIONS,
        managed_agents=[counter],
        max_steps=options.steps,
        stream_outputs=options.stream,
    )
    return checker.run(task)


with ThreadPoolExecutor() as pool:
    print(*pool.map(run, options.tasks), sep="\n")
