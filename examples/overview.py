"""The README's picture: a mesh in which three users in ten lie, and what that does to packets."""

import matplotlib.pyplot as plt

import crnsim as crn

scenario = crn.Scenario(
    topology=crn.topologies.Grid(side=12, primaries=6, centers=4),
    primary=crn.activity.OnOff(mean_idle_s=4, mean_busy_s=1),
    attacks=[crn.attacks.AlwaysYes(share=0.3)],
    traffic={"flows": 10},
    log={"trust_slots": 32},
    channels=3,
    slot_s=0.0025,
    slots=8000,
    seed=1,
)
run = crn.run(scenario)
vary = {"attacks.0.share": [0, 0.1, 0.2, 0.3, 0.4], "fusion": ["svm_ds", "ds"]}
study = crn.sweep(scenario, vary, replications=5, backend="inline")

figure, (left, right) = plt.subplots(1, 2, figsize=(10.5, 4.2), layout="constrained")
run.plot.map(ax=left)
study.plot.figure("delivery", "attacks.0.share", ax=right)
right.set(xlabel="Share of users who always report busy")
figure.savefig("overview.png", dpi=110)
print("Wrote overview.png")
