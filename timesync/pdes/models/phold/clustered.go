package phold

import (
	"fmt"
	"math/rand/v2"

	"github.com/rtid/rtid/timesync/pdes"
)

// cluster is where an LP's cluster lies in the list of members.
type cluster struct{ first, size int32 }

// NewClustered is PHOLD with a structure to find: an event that is not remote goes to any LP of its own
// cluster, of the given size. The LPs are numbered at random, so blocks of numbers cut every cluster.
func NewClustered(p Config, size int) *pdes.Model[none] {
	members, clusters := assignClusters(p.LPs, size)
	return p.buildModel(fmt.Sprint("phold in clusters of ", size), func(c *pdes.Context[none], _ *none, _ none) {
		candidates := clusters[c.Self()]
		if c.Float64() < p.Remote {
			candidates = cluster{0, int32(p.LPs)}
		}
		c.Send(members[int(candidates.first)+c.IntN(int(candidates.size))], p.Lookahead+c.Exp(1), none{})
	})
}

// assignClusters does not depend on a run's seed, so one mapping serves every seed.
func assignClusters(lps, size int) (members []pdes.LP, clusters []cluster) {
	members, clusters = make([]pdes.LP, lps), make([]cluster, lps)
	for i, lp := range rand.New(rand.NewPCG(1, 1)).Perm(lps) {
		first := i - i%size
		members[i], clusters[lp] = pdes.LP(lp), cluster{int32(first), int32(min(size, lps-first))}
	}
	return members, clusters
}
