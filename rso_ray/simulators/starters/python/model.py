def evaluate(x: dict) -> dict:
    """A stand-in: put your model here."""
    return {"cost": x["thickness"] + 0.2 * x["ribs"] + 20 / (x["thickness"] ** 2 * x["ribs"])}
