# A Unity Catalog on loopback to try silt on; see docs/unity-catalog.md.
.PHONY: setup-playground playground playground-race
PLAYGROUND = SILT_BUILD=$(BUILD) PYTHONPATH=tests $(VENV)/python -m harness.playground

# The playground says so if it has to do without the server's jars.
setup-playground: setup-test all
	@scripts/install-packages servers
	@test -n "$$SILT_UNITY_JARS" || scripts/fetch-jars unity || scripts/install-requirements unity

playground: setup-playground
	@$(PLAYGROUND)

playground-race: setup-playground
	@$(PLAYGROUND) race
