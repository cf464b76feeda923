import json, os
T = dict(json.loads(os.environ.get("TUNE", "{}")))
