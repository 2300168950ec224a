package interlock

allow contains {"rule": "write", "message": "Nothing is lost or interrupted."} if input.risk == "write"
