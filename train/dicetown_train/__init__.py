"""Whatever learns, and the command line."""

from dicetown_env.moved import keep_importable

keep_importable(
    __name__,
    {
        "recipe": "recipes.recipe",
        "recipe_files": "recipes.files",
        "run_folder": "runs.folder",
        "sweeps": "runs.sweeps",
        "training": "runs.training",
    },
)
