# States what a source knows as facts, structure first and then behaviour, and writes them to the new folder `out`.
name: ontology
inputs: [task, source, out]
defaults:
  task: to understand the domain that this source models
  source: .
  out: ontology
concurrency: 8
nodes:
  - id: room
    type: command
    run: |
      if [ -e {{ inputs.out }} ]; then echo {{ inputs.out }} "exists: remove it, or give another --input out=FOLDER" >&2; exit 1; fi
  - id: structure
    use: ontology-stage
    depends_on: [room]
    with: {stage: structure, kinds: "entity, enum, relation, property", interest: "{{ inputs.task }}"}
  - id: behaviour
    use: ontology-stage
    depends_on: [structure]
    with: {stage: behaviour, kinds: "state, command, query, policy, flow", interest: "{{ inputs.task }}"}
  - {id: write, type: command, depends_on: [behaviour], run: "sw internal ontology write -- {{ inputs.out }}"}
