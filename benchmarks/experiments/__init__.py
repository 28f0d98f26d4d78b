"""The experiments of the report by Rigamonti et al., at a size that two cores can run."""
