# What `sw packs draft` runs. `task` describes the domain.
name: pack-draft
inputs: [task]
nodes:
  - id: draft
    capability: scout
    prompt: |
      Draft the criteria by which a review panel will judge work in this domain:

      <domain>
      {{ inputs.task }}
      </domain>

      Look in the repository for the domain's terms and rules, and add what you know of the field. Give the draft as
      your `sw done --summary -`, in Markdown, with exactly these eight headings in this order, each written as
      `## logic` is and followed by three to six bullets that start with `- `:

      logic (what must hold together), structure (which parts must exist and be linked), dependencies (what may rely on
      what), semantics (terms that are easily confused), pragmatics (questions that its users must be able to answer),
      evolution (changes that it must survive), coverage (areas that must not be left out), conciseness (what counts as
      needless).

      A criterion is one sentence that a reviewer can find true or false of a piece of work. Leave out what would hold in
      any domain, and invent no regulation, standard or figure. A person will confirm each one.
    success_check:
      exit_zero: true
      result_matches: '(?s)## logic\s+- .*## structure\s+- .*## dependencies\s+- .*## semantics\s+- .*## pragmatics\s+- .*## evolution\s+- .*## coverage\s+- .*## conciseness\s+- '
    retry: {max: 1, on: [result_mismatch]}
