from concurrent.futures import ThreadPoolExecutor

from anthropic import Anthropic
from shop import INSTRUCTIONS, fetch, options

client = Anthropic()


def tool(name, argument):
    return {"name": name, "input_schema": {"type": "object", "properties": {argument: {"type": "string"}}}}


def ask(messages):
    request = {"model": "claude-sonnet-4-5", "max_tokens": 1024, "system": INSTRUCTIONS, "messages": messages}
    request["tools"] = [tool("fetch", "url"), tool("count", "task")]
    if not options.stream:
        return client.messages.create(**request).content
    with client.messages.stream(**request) as stream:
        return stream.get_final_message().content


def result_of(call):
    result = {"fetch": fetch, "count": run}[call.name](**call.input)
    return {"type": "tool_result", "tool_use_id": call.id, "content": result}


def run(task):
    messages = [{"role": "user", "content": task}]
    while True:
        blocks = ask(messages)
        if not (results := [result_of(block) for block in blocks if block.type == "tool_use"]):
            return "".join(block.text for block in blocks if block.type == "text")
        messages += [{"role": "assistant", "content": blocks}, {"role": "user", "content": results}]


with ThreadPoolExecutor() as pool:
    print(*pool.map(run, options.tasks), sep="\n")
