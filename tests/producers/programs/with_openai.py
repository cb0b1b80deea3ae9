import json
from concurrent.futures import ThreadPoolExecutor

from openai import OpenAI
from shop import INSTRUCTIONS, fetch, options

client = OpenAI()


def function(name, argument):
    parameters = {"type": "object", "properties": {argument: {"type": "string"}}}
    return {"type": "function", "function": {"name": name, "parameters": parameters}}


def ask(messages):
    tools = [function("fetch", "url"), function("count", "task")]
    request = {"model": "gpt-4o", "messages": messages, "tools": tools}
    if not options.stream:
        return client.chat.completions.create(**request).choices[0].message
    with client.chat.completions.stream(**request, stream_options={"include_usage": True}) as stream:
        return stream.get_final_completion().choices[0].message


def run(task):
    messages = [{"role": "system", "content": INSTRUCTIONS}, {"role": "user", "content": task}]
    while (reply := ask(messages)).tool_calls:
        messages.append(reply.model_dump(exclude_none=True))
        for call in reply.tool_calls:
            result = {"fetch": fetch, "count": run}[call.function.name](**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
    return reply.content or ""


with ThreadPoolExecutor() as pool:
    print(*pool.map(run, options.tasks), sep="\n")
