"""The commands, in a module for each subject."""

COMMANDS = {
    "agents": ["agents"],
    "attach": ["attach", "detach"],
    "backup": ["backup"],
    "challenges": ["challenges", "claims", "reviews"],
    "config": ["config", "replay"],
    "console": ["demo"],
    "detectors": ["audit", "calibrate"],
    "findings": ["findings"],
    "history": ["import"],
    "incidents": ["incidents", "fires"],
    "inputs": ["emit", "mcp"],
    "report": ["report"],
    "run": ["run"],
    "runs": ["runs"],
    "sensors": ["sensors"],
    "service": ["up", "down", "status", "serve", "sidecar", "doctor", "notify"],
    "tasks": ["tasks"],
}
