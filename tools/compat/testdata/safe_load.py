"""Reads a JSON list of YAML texts, and prints what safe_load makes of each, as JSON or an error."""
import json, sys, yaml

# JSON has no dates, so they stay as they were typed.
yaml.SafeLoader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


def reading(text):
    try:
        return {"JSON": json.dumps(yaml.safe_load(text), allow_nan=False)}
    except Exception as error:
        return {"Error": repr(error)}


json.dump([reading(text) for text in json.load(sys.stdin)], sys.stdout)
