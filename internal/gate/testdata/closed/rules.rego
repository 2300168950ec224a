package interlock

deny contains "closed" if not is_read
