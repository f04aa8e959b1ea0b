"""A shutdown in the data turns standard PCA. Robust PCA sets it aside."""

from robpca import RobustPCA, StandardPCA, datasets, read_table

frame = read_table(datasets.plant().frame).to_frame()  # reading turns the code -9999 into gaps
standard, robust = StandardPCA(3).fit(frame), RobustPCA(3).fit(frame)

print("standard:", standard.explained_variance_ratio_.round(2))
print("robust:  ", robust.explained_variance_ratio_.round(2))
shutdown = frame.index[robust.row_flags_]
print(f"set aside {len(shutdown)} rows, {shutdown[0]} to {shutdown[-1]}")
