# Scouts map an unknown codebase, and one more joins their findings into a report. Nothing changes.
name: discover
inputs: [task]
defaults:
  task: to understand this codebase well enough to change it safely
nodes:
  - id: structure
    use: survey-step
    with:
      interest: "{{ inputs.task }}"
      aspect: >-
        what the project is for, its main parts and which depends on which, its entry points, and the path that one
        typical request or command takes through it.
  - id: data
    use: survey-step
    with:
      interest: "{{ inputs.task }}"
      aspect: >-
        its central types and stored data, its configuration, the interfaces that it offers, and the libraries and
        services that it relies on.
  - id: practice
    use: survey-step
    with:
      interest: "{{ inputs.task }}"
      aspect: >-
        the exact commands that build, test, lint and release it, what CI enforces, how tests are laid out, and the
        conventions that a change is expected to follow.
  - id: risks
    use: survey-step
    with:
      interest: "{{ inputs.task }}"
      aspect: >-
        where a change is most likely to go wrong: files that the history shows changing often, code with no tests,
        generated files, unstated assumptions, and code that handles secrets or untrusted input.
  - id: report
    capability: scout
    depends_on: [structure, data, practice, risks]
    prompt: |
      Four scouts have each mapped one aspect of this repository. Join their findings into one report for an engineer
      who has never seen it. What the reader wants: {{ inputs.task }}

      - Structure: {{ artifacts.structure }}
      - Data and interfaces: {{ artifacts.data }}
      - Building, testing and conventions: {{ artifacts.practice }}
      - Risks: {{ artifacts.risks }}

      Where they disagree, or a claim is surprising, read the code and settle it. If a scout failed, say that its aspect
      is not covered. Say each thing once, keep the paths, and change nothing.

      Give the report as your `sw done --summary`, in Markdown, in this order: what the project is, in a paragraph; the
      answer to what the reader wants; a map of its parts; how to build and test it; its conventions; its risks; the
      five files to read first; and what is still unknown.
