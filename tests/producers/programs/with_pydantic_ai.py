import asyncio

from pydantic import BaseModel
from pydantic_ai import Agent, InstrumentationSettings
from shop import INSTRUCTIONS, fetch, options

Agent.instrument_all(InstrumentationSettings(include_content=False) if options.private else True)

MODEL = "openai-chat:gpt-4o"


class Report(BaseModel):
    pages: int


counter = Agent(MODEL, name="counter", tools=[fetch])
output = Report if options.structured else str
checker = Agent(MODEL, name="checker", instructions=INSTRUCTIONS, tools=[fetch], output_type=output)


@checker.tool_plain
async def count(task: str) -> str:
    """Has another agent count something."""
    return (await counter.run(task)).output


async def drain(context, events):
    async for _ in events:
        pass


async def main():
    handler = drain if options.stream else None
    runs = (checker.run(task, event_stream_handler=handler) for task in options.tasks)
    results = await asyncio.gather(*runs, return_exceptions=True)
    for result in results:
        if isinstance(result, Exception):
            raise result
        print(result.output)


asyncio.run(main())
