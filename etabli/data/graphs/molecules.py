"""Columns of molecules, written in SMILES."""

import re
from collections import Counter
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd

from etabli.data.graphs.graph import Attributes, Graph
from etabli.data.graphs.structure import (
    BrokenError,
    Structure,
    cache_by_cell,
    check_size,
    make_drawing,
)
from etabli.data.schema import Column
from etabli.settings.sections import Limits

ATOM = r"\[[^\[\]\s]+\]|Cl|Br|[BCNOPSFIbcnops*]"
SMILES = rf"(?:{ATOM})(?:{ATOM}|[-=#$:/\\.()%\d])*"
# What may follow a SMILES: a ChemAxon extension, or a name. A name is recognised by a letter that
# SMILES never uses outside brackets.
EXTENSION = r"\s+(?:\|.*|[^\s\[]*[adeghjkmqt-zADEGHJKLMQRT-Z_].*)$"
LEAST_SHARE, FEWEST_MOLECULES, LEAST_TELLING = 0.8, 8, 0.2
FINGERPRINT_RADIUS = 2
# A selection of RDKit's descriptors. Computing all 200 would take ten times as long.
DESCRIPTORS = """
    MolWt HeavyAtomCount MolLogP MolMR TPSA LabuteASA FractionCSP3 NumHDonors NumHAcceptors
    NHOHCount NOCount NumHeteroatoms NumRotatableBonds NumValenceElectrons RingCount
    NumAromaticRings NumAliphaticRings NumSaturatedRings NumAromaticHeterocycles
    NumAliphaticHeterocycles Chi0v Chi1v Chi2v Chi3v Chi0n Chi1n Chi2n HallKierAlpha Kappa1 Kappa2
    MaxPartialCharge MinPartialCharge
""".split()  # noqa: SIM905
SURFACES = ("SlogP_VSA", "SMR_VSA", "PEOE_VSA")


class Molecules(Structure):
    """The column type `molecule`, which is read and described with RDKit."""

    noun, part = "molecule", "atom"
    libraries = ("rdkit",)
    has_fragments = True
    grouped_with = "all of its scaffold"

    def resembles(self, cells: pd.Index) -> bool:
        """Return whether these distinct cells are almost certainly SMILES.

        Codes such as CO, NO or B12 are spelt like molecules, but few of them have bonds or rings.
        So some of the cells must have a bond, a branch, a ring or a carbon chain.
        """
        cells = cells.str.replace(EXTENSION, "", regex=True)
        if len(cells) < FEWEST_MOLECULES or cells.str.fullmatch(SMILES).mean() < LEAST_SHARE:
            return False
        bare = cells.str.replace(r"\[.*?\]", "[]", regex=True)
        is_closed = [
            all(n % 2 == 0 for n in Counter(re.findall(r"\d", cell)).values()) for cell in bare
        ]
        is_distinctive = bare.str.contains(r"[=#(\[]|\d[A-Za-z]+\d|C{4}")
        if np.mean(is_closed) < LEAST_SHARE or is_distinctive.mean() < LEAST_TELLING:
            return False
        if not find_spec("rdkit"):
            return True  # reading the column then tells the user which extra to install
        valid = [_parse_smiles(cell) is not None for cell in cells if len(cell) < Limits().atoms]
        return sum(valid) >= LEAST_SHARE * len(valid)

    def canonical(self, cell: str, column: Column, limits: Limits) -> str:
        """Return RDKit's canonical SMILES, without any name or atom map numbers.

        Raise BrokenError if the cell is not a valid molecule, and EtabliError if it has too many
        atoms.
        """
        from rdkit import Chem

        cell = re.sub(EXTENSION, "", cell)
        check_size(len(re.findall(ATOM, cell)), "atoms", "atoms", limits)
        # RDKit would stop at a space, or at a letter outside ASCII, and read what came before.
        if not re.fullmatch(r"[!-~]+", cell):
            raise BrokenError("it contains a space, or a character that SMILES does not use")
        if (molecule := _parse_smiles(cell)) is None:
            raise BrokenError(_explain_invalid_smiles(cell))
        for atom in molecule.GetAtoms():
            atom.SetAtomMapNum(0)
        if _parse_smiles(spelling := str(Chem.MolToSmiles(molecule))) is None:
            raise BrokenError("RDKit can't read back the canonical SMILES that it wrote for it")
        return spelling

    @cache_by_cell
    def graph(self, cell: str) -> Graph:
        """Return the molecule as a graph of atoms and bonds, with their chemical attributes."""
        molecule = _parse_smiles(cell)
        atoms, bonds = list(molecule.GetAtoms()), list(molecule.GetBonds())
        nodes: Attributes = {
            "element": [atom.GetSymbol() for atom in atoms],
            "hydrogens": [atom.GetTotalNumHs() for atom in atoms],
            "charge": [atom.GetFormalCharge() for atom in atoms],
            "hybridisation": [atom.GetHybridization().name for atom in atoms],
            "ring": ["aromatic" if a.GetIsAromatic() else str(a.IsInRing()) for a in atoms],
        }
        edges: Attributes = {
            "bond": [bond.GetBondType().name for bond in bonds],
            "conjugated": [str(bond.GetIsConjugated()) for bond in bonds],
            "ring": [str(bond.IsInRing()) for bond in bonds],
        }
        ends = [(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()) for bond in bonds]
        return Graph.of(len(atoms), ends, nodes, edges)

    @cache_by_cell
    def measures(self, cell: str) -> dict[str, float]:
        """Return the molecule's RDKit descriptors, surface areas and share of aromatic atoms."""
        from rdkit.Chem import Descriptors, rdMolDescriptors

        molecule = _parse_smiles(cell)
        descriptors = {name: getattr(Descriptors, name)(molecule) for name in DESCRIPTORS}
        descriptors["aromatic share"] = len(molecule.GetAromaticAtoms()) / molecule.GetNumAtoms()
        for name in SURFACES:
            areas = getattr(rdMolDescriptors, f"{name}_")(molecule)
            descriptors |= {f"{name}{number}": area for number, area in enumerate(areas, 1)}
        return descriptors

    @cache_by_cell
    def fragments(self, cell: str) -> dict[int, int]:
        """Return the Morgan fingerprint as counts, unfolded so that fragments do not collide."""
        from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator

        counter = GetMorganGenerator(radius=FINGERPRINT_RADIUS)
        return dict(counter.GetSparseCountFingerprint(_parse_smiles(cell)).GetNonzeroElements())

    @cache_by_cell
    def scaffold(self, cell: str) -> str:
        """Return the Bemis-Murcko scaffold: the molecule's rings and the chains that link them.

        All molecules without a ring share one scaffold.
        """
        from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

        return MurckoScaffoldSmiles(mol=_parse_smiles(cell)) or "no ring"

    def drawing(self, cell: str) -> dict[str, Any]:
        """Return the 2D coordinates, atom symbols and bond orders of the skeletal formula."""
        from rdkit import Chem
        from rdkit.Chem.rdDepictor import Compute2DCoords

        molecule, graph = _parse_smiles(cell), self.graph(cell)
        Chem.Kekulize(molecule)
        Compute2DCoords(molecule)
        return make_drawing(
            molecule.GetConformer().GetPositions()[:, :2],
            graph.ends,
            atoms=list(map(_label_atom, molecule.GetAtoms())),
            orders=[max(round(bond.GetBondTypeAsDouble()), 1) for bond in molecule.GetBonds()],
        )


def _parse_smiles(cell: str, sanitize: bool = True) -> Any:
    """Parse SMILES with RDKit's logging switched off. Return None if it is invalid."""
    from rdkit import Chem, rdBase

    with rdBase.BlockLogs():
        return Chem.MolFromSmiles(cell, sanitize=sanitize)


def _explain_invalid_smiles(cell: str) -> str:
    """Return the reason why RDKit can't parse this SMILES."""
    from rdkit import Chem, rdBase

    if (molecule := _parse_smiles(cell, sanitize=False)) is None:
        return "a ring or a bracket is not closed, or an atom is unknown"
    with rdBase.BlockLogs():
        problems = Chem.DetectChemistryProblems(molecule)
    return str(problems[0].Message()).strip() if problems else "RDKit can't parse it"


def _label_atom(atom: Any) -> str:
    """Return an atom's label in a skeletal formula, where a bonded, uncharged carbon has none."""
    hydrogens, charge = atom.GetTotalNumHs(), atom.GetFormalCharge()
    if atom.GetSymbol() == "C" and atom.GetDegree() and not charge:
        return ""
    signs = "+" * charge + "−" * -charge
    return f"{atom.GetSymbol()}{'H' * min(hydrogens, 1)}{hydrogens if hydrogens > 1 else ''}{signs}"
