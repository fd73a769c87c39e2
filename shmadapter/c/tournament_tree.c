/* A tournament tree, which finds the entry with the minimum key. A leaf holds NEVER minus its key, so that zeroed
 * memory is an empty tree. Every other node holds the maximum of its two children. */
#include "internal.h"

/* The key NEVER removes the entry. */
void set_key(struct tournament_tree *a, int entry, int64_t key)
{
    int node = TREE_CAPACITY + entry;
    for (int64_t best = NEVER - MAX(key, 0); node > 0 && a->nodes[node] != best; node /= 2) {
        a->nodes[node] = best;
        best = MAX(best, a->nodes[node ^ 1]);
    }
}

int64_t get_min_key(const struct tournament_tree *a) { return NEVER - a->nodes[1]; }

/* Returns the lowest entry among those with the minimum key. */
int get_min_entry(const struct tournament_tree *a)
{
    int node = 1;
    while (node < TREE_CAPACITY) node = 2 * node + (a->nodes[2 * node] != a->nodes[node]);
    return node - TREE_CAPACITY;
}
