"""The colours that tell models apart, in figures and in MLflow."""

# Okabe and Ito's colours, which colour-blind readers can tell apart, with three of Paul Tol's.
COLOURS = [
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#56B4E9",
    "#332288",
    "#882255",
    "#999933",
    "#000000",
]
