# What a client needs to talk about tasks.
donelog_library(tasks tasks PUBLIC donelog::log PRIVATE donelog::key)
donelog_library(key key PUBLIC donelog::log PRIVATE donelog::proof)
donelog_library(pickup pickup PUBLIC donelog::tasks donelog::key donelog::process PRIVATE donelog::relay)

# The rules, and the state that they keep in the owner.
donelog_library(rules rules PUBLIC donelog::tasks PRIVATE donelog::proof)
donelog_library(audit audit PUBLIC donelog::rules PRIVATE donelog::proof)
donelog_library(service service PUBLIC donelog::rules donelog::process donelog::subscription PRIVATE donelog::proof)

# Marker files. It runs in the client, and needs the rules only for a dry run where there is no store.
donelog_library(bridge bridge PUBLIC donelog::pickup PRIVATE donelog::rules donelog::proof)

# A store's side of the relay, which runs in the owner, and the relay's loop. It knows nothing of NATS.
donelog_library(relay relay PUBLIC donelog::tasks donelog::key donelog::subscription PRIVATE donelog::rules)
set_source_files_properties(relay/local_border.cpp PROPERTIES COMPILE_DEFINITIONS DONELOG_VERSION="${PROJECT_VERSION}")

# The index behind the page's lists.
donelog_library(board board PUBLIC donelog::tasks PRIVATE donelog::key donelog::service ${UTF8PROC_LIBRARY})
