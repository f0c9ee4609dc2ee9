site_name: Zajil
# The whole checkout, so that the manual's links to the examples and the deployment files work here as they do there.
docs_dir: .
exclude_docs: |
  /benchmarks/
  /packages/
  /scripts/
  /site/
  /src/
  /tests/
  /zajil-data/
  node_modules/
not_in_nav: |
  /deploy/
  /examples/
validation: {omitted_files: warn}
use_directory_urls: false
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections, search.highlight]
plugins: [search, same-dir]
markdown_extensions: [tables, pymdownx.superfences]

nav:
  - Start:
      - README.md
      - بالعربية: README.ar.md
      - docs/README.md
      - docs/first-steps.md
      - docs/life-of-an-event.md
      - docs/glossary.md
  - Guides:
      - Publish: [docs/publishing.md, docs/client.md, docs/testing.md, docs/outbox.md, docs/consumers.md, docs/svix.md]
      - Describe events: [docs/catalogue.md, docs/versions.md, docs/configuration-as-code.md]
      - Deliver:
          - docs/endpoints.md
          - docs/retries.md
          - docs/filters.md
          - docs/transformations.md
          - docs/reaching.md
          - docs/batches.md
          - docs/polling.md
          - docs/destinations.md
          - docs/all-accounts.md
      - Receive:
          - docs/receiving.md
          - docs/providers/README.md
          - docs/providers/adapters.md
          - docs/providers/events.md
          - docs/providers/generic.md
          - docs/providers/recipes.md
          - docs/providers/passthrough.md
          - docs/providers/plugins.md
          - docs/providers/shared.md
      - Serve customers: [docs/accounts.md, docs/portal.md, docs/console.md, docs/history.md, docs/usage.md]
      - Operate: [docs/production.md, docs/kubernetes.md, docs/upgrading.md, docs/data-care.md, docs/monitoring.md, docs/security.md]
  - Reference:
      - docs/settings.md
      - docs/commands.md
      - docs/api.md
      - docs/routes.md
      - docs/errors.md
      - docs/values.md
      - docs/limits.md
      - docs/profiles.md
      - docs/specifications.md
      - docs/compatibility.md
      - CHANGELOG.md
  - How it works: [docs/architecture.md, docs/durability.md, docs/isolation.md, docs/performance.md, CONTRIBUTING.md]
