from collection.lib.old_paths import keep_old_paths
from collection.moved_names import MODULES, NAMES

keep_old_paths(MODULES, NAMES)
