# A builder answers the panel's findings until none blocks. The change lands only if the whole panel took part.
name: panel-loop
inputs: [task, domain, fail_on]
concurrency: 8
nodes:
  - id: build
    use: build-step
    worktree: change
    with:
      task: "{{ inputs.task }}"
      guidance: There is no plan, so the words of the task are the measure of the work.
  - {id: panel, use: panel-step, depends_on: [build], worktree: change, with: {purpose: "{{ inputs.task }}"}}
  - id: review
    type: command
    depends_on: [panel]
    worktree: change
    run: sw internal panel report --fail-if changes-needed
    feedback: {rerun: build, max: 2}
  # A lens that is missing is not the builder's to mend, so this is outside the loop.
  - {id: quorum, type: command, depends_on: [review], worktree: change, run: sw internal panel report --fail-if incomplete}
  - {id: land, type: land, depends_on: [quorum], author: build}
