import asyncio

from google.adk.agents import Agent, RunConfig
from google.adk.agents.run_config import StreamingMode
from google.adk.runners import InMemoryRunner
from google.adk.tools.agent_tool import AgentTool
from google.genai.types import Content, Part
from shop import INSTRUCTIONS, fetch, options

MODEL = "gemini-2.5-flash"

counter = Agent(model=MODEL, name="count", description="Counts something.", tools=[fetch])
checker = Agent(model=MODEL, name="checker", instruction=INSTRUCTIONS, tools=[fetch, AgentTool(counter)])
runner = InMemoryRunner(checker, app_name="shop")


async def run(task):
    session = await runner.session_service.create_session(app_name="shop", user_id="owner")
    config = RunConfig(streaming_mode=StreamingMode.SSE if options.stream else StreamingMode.NONE)
    message = Content(role="user", parts=[Part(text=task)])
    events = runner.run_async(user_id="owner", session_id=session.id, new_message=message, run_config=config)
    async for event in events:
        if event.is_final_response() and event.content and event.content.parts:
            print(event.content.parts[0].text)


async def main():
    await asyncio.gather(*map(run, options.tasks))


asyncio.run(main())
