"""import-linter's layers contract, which by itself is exhaustive only within one package."""

from importlinter.contracts.layers import LayersContract


class AllLayers(LayersContract):
    def validate(self):
        exhaustive, self.exhaustive = self.exhaustive, False
        super().validate()
        self.exhaustive = exhaustive

    def _get_undeclared_modules(self, graph, containers):
        declared = {tail.name for tail in self.all_module_tails}
        roots = set(self.session_options["root_packages"]) - declared
        parts = {child for root in roots for child in graph.find_children(root)}
        return parts - declared if self.exhaustive else set()
