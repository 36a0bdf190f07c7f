fragment: ontology-stage
description: An explorer and the lenses go round until every module is covered and a round adds no fact.
substitutions: [stage, kinds, interest]
exit: settle
nodes:
  - {id: brief, type: command, run: "sw internal ontology brief {{ with.stage }}"}
  - id: explore
    depends_on: [brief]
    capability: explorer
    prompt: |
      Find the facts of {{ with.stage }} that the draft lacks. What the ontology is for: {{ with.interest }}

      {{ artifacts.brief | inline }}

      {{ feedback.settle }}

      Your `sw done --summary -` must end with a fenced block in this form, of under 60 KB:

      ```json
      {"facts": [{"id": "order-total", "kind": "KIND", "statement": "One sentence.", "certainty": "observed",
                  "source": {"file": "path/from/the/top", "line": 12}, "of": "order", "to": null}],
       "barren": ["a module that you have read, and that holds no fact of this stage"]}
      ```

      KIND is one of: {{ with.kinds }}. An id is lower-case words joined by `-`. `of` is the id of the fact that this
      one belongs to or starts from, and `to` that of the one it leads to. A relation needs both, and otherwise they are
      optional. Give only new facts and corrections: a fact with a known id replaces the old one. One bad fact has the
      whole reply refused, so first pipe it to `sw internal ontology check {{ with.stage }} -`.
    success_check: {exit_zero: true, verify: {command: "sw internal ontology check {{ with.stage }}"}}
    retry: {max: 2, on: [verify_failed, nonzero_exit]}
  - {id: draft, type: command, depends_on: [explore], run: sw internal ontology draft}
  - id: logic
    use: ontology-lens
    depends_on: [draft]
    with: {lens: logic, stage: "{{ with.stage }}", draft: "{{ artifacts.draft }}"}
  - id: structure
    use: ontology-lens
    depends_on: [draft]
    with: {lens: structure, stage: "{{ with.stage }}", draft: "{{ artifacts.draft }}"}
  - id: dependencies
    use: ontology-lens
    depends_on: [draft]
    with: {lens: dependencies, stage: "{{ with.stage }}", draft: "{{ artifacts.draft }}"}
  - id: semantics
    use: ontology-lens
    depends_on: [draft]
    with: {lens: semantics, stage: "{{ with.stage }}", draft: "{{ artifacts.draft }}"}
  - id: pragmatics
    use: ontology-lens
    depends_on: [draft]
    with: {lens: pragmatics, stage: "{{ with.stage }}", draft: "{{ artifacts.draft }}"}
  - id: evolution
    use: ontology-lens
    depends_on: [draft]
    with: {lens: evolution, stage: "{{ with.stage }}", draft: "{{ artifacts.draft }}"}
  - id: coverage
    use: ontology-lens
    depends_on: [draft]
    with: {lens: coverage, stage: "{{ with.stage }}", draft: "{{ artifacts.draft }}"}
  - id: conciseness
    use: ontology-lens
    depends_on: [draft]
    with: {lens: conciseness, stage: "{{ with.stage }}", draft: "{{ artifacts.draft }}"}
  - id: settle
    type: command
    depends_on: [logic, structure, dependencies, semantics, pragmatics, evolution, coverage, conciseness]
    run: "sw internal ontology settle {{ with.stage }}"
    feedback: {rerun: brief, max: 4}
    # After five rounds the build goes on, and its result says what is unexplored.
    optional: true
