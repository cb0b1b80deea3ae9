import asyncio

from shop import INSTRUCTIONS, fetch, options
from strands import Agent, tool
from strands.models.openai import OpenAIModel

model = OpenAIModel(model_id="gpt-4o")


@tool
async def count(task: str) -> str:
    """Has another agent count something."""
    return str(await Agent(model, name="counter", tools=[tool(fetch)]).invoke_async(task))


async def run(task):
    checker = Agent(model, name="checker", system_prompt=INSTRUCTIONS, tools=[tool(fetch), count])
    await checker.invoke_async(task)


async def main():
    await asyncio.gather(*map(run, options.tasks))


asyncio.run(main())
