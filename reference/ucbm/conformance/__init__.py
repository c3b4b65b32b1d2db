"""Check another implementation against the reference, or against the paper. From the bottom up:

cases       the inputs: settings, scopes, rewards and traces
monitoring  whether the requests are valid, at the exact level and at the paper level
ports       the implementations: a process behind the line protocol, or a Python object
logs        saved runs
diagnosis   the measurement of each component
reports     terminal text, JSON and JUnit

`playing`, `verdict`, `runner` and `scope_runner` play and record cases. `check`, `fuzz`, `audit`,
`explain` and `record` are the commands' logic.
"""
