runtime: scripted
runtimes:
  scripted: {command: [.sw/agent.sh]}
gates: [sh check.sh]
max_workers: 6
merge: {ai: false}
