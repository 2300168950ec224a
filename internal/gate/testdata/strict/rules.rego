package interlock

review contains {"rule": "strict", "message": "Every change needs two people.", "approvals": 2} if not is_read
