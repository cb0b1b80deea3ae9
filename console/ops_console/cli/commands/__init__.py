"""The commands, in a module for each subject."""

COMMANDS = {
    "attach": ["attach", "detach"],
    "backup": ["backup"],
    "challenges": ["challenges", "claims", "reviews"],
    "config": ["config", "replay"],
    "console": ["demo"],
    "detectors": ["audit", "calibrate"],
    "findings": ["findings"],
    "incidents": ["incidents", "fires"],
    "inputs": ["emit", "import", "mcp"],
    "report": ["report"],
    "run": ["run"],
    "runs": ["runs"],
    "sensors": ["sensors"],
    "service": ["up", "down", "status", "serve", "sidecar", "doctor", "notify"],
    "tasks": ["tasks"],
}
