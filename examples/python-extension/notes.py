#!/usr/bin/env python3
"""A midturn extension. Try it with: midturn -e examples/python-extension/notes.py

"note: TEXT" keeps a note from the model, /notes hands it the notes, and the
count_words tool counts words. It also guards against force pushes.
"""
import json
import sys

notes = {}  # by session, since one process serves them all


def send(**record):
    print(json.dumps(record), flush=True)


def hello(request):
    text = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
    return {
        "protocol": 1,
        "hooks": ["input", "before_call"],
        "commands": [{"name": "notes", "description": "Hand the model your notes"}],
        "tools": [{"name": "count_words", "description": "Counts the words of a text.", "parameters": text}],
    }


def on_input(request):
    session, message = request["sessionId"], request["message"]
    if message.startswith("note:"):
        notes.setdefault(session, []).append(message[len("note:"):].strip())
        send(type="notify", sessionId=session, message="noted")
        return {"action": "consume"}
    if message.startswith("?"):
        return {"action": "rewrite", "message": "Answer in one sentence: " + message[1:].strip()}
    return {"action": "pass"}


def before_call(request):
    if request["toolName"] == "bash" and "push --force" in request["args"].get("command", ""):
        return {"action": "block", "reason": "no force pushes here"}
    return {"action": "allow"}


def command(request):
    session = request["sessionId"]
    if session not in notes:
        raise ValueError("there are none: begin a message with note:")
    send(type="prompt", sessionId=session, streamingBehavior="followUp", message="My notes:\n" + "\n".join(notes.pop(session)))


def tool(request):
    return {"content": str(len(request["args"]["text"].split()))}


handlers = {"hello": hello, "input": on_input, "before_call": before_call, "command": command, "tool": tool}

for line in sys.stdin:
    request = json.loads(line)
    if request["type"] in handlers:  # other records need no answer
        try:
            send(type="response", id=request["id"], success=True, data=handlers[request["type"]](request))
        except Exception as error:
            send(type="response", id=request["id"], success=False, error=str(error))
