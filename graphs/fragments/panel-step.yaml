fragment: panel-step
description: Eight lenses with no edge between them, and a chair who weighs what they find.
substitutions: [purpose]
exit: synthesis
nodes:
  - {id: logic, use: lens-step, with: {lens: logic, purpose: "{{ with.purpose }}"}}
  - {id: structure, use: lens-step, with: {lens: structure, purpose: "{{ with.purpose }}"}}
  - {id: dependencies, use: lens-step, with: {lens: dependencies, purpose: "{{ with.purpose }}"}}
  - {id: semantics, use: lens-step, with: {lens: semantics, purpose: "{{ with.purpose }}"}}
  - {id: pragmatics, use: lens-step, with: {lens: pragmatics, purpose: "{{ with.purpose }}"}}
  - {id: evolution, use: lens-step, with: {lens: evolution, purpose: "{{ with.purpose }}"}}
  - {id: coverage, use: lens-step, with: {lens: coverage, purpose: "{{ with.purpose }}"}}
  - {id: conciseness, use: lens-step, with: {lens: conciseness, purpose: "{{ with.purpose }}"}}
  - id: findings
    type: command
    depends_on: [logic, structure, dependencies, semantics, pragmatics, evolution, coverage, conciseness]
    run: sw internal panel collect
  - {id: subject, type: command, depends_on: [findings], run: sw internal panel brief}
  - id: synthesis
    depends_on: [subject, findings]
    capability: chair
    optional: true
    prompt: |
      Weigh the panel's findings against this purpose:

      <purpose>
      {{ with.purpose }}
      </purpose>

      {{ artifacts.subject | inline }}

      This is what each lens reported. One that is `missing` has cleared nothing, so its ground is unexamined.

      <findings>
      {{ artifacts.findings | inline }}
      </findings>

      Your `sw done --summary -` must end with a fenced block in this form. Either list may be empty, and
      `sw internal panel check -` checks a reply on stdin.

      ```json
      {"summary": "Whether it serves its purpose; where the lenses agree; what they all missed; what to do now, and later.",
       "dismissed": [{"finding": "logic-1", "why": "The evidence that it is wrong, or the finding that it repeats."}],
       "contested": [{"point": "What was disputed, and by which lenses.", "outcome": "How it was settled, or why it is open."}]}
      ```
    success_check: {exit_zero: true, verify: {command: sw internal panel check}}
    retry: {max: 2, on: [verify_failed, nonzero_exit, timeout]}
