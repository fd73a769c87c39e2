package execution

import (
	"cmp"
	"slices"

	"github.com/rtid/rtid/internal/protocol/regionindex"
	"github.com/rtid/rtid/proto/exception"
)

// regionTable holds the regions, with one spatial index for subscriptions and one for update associations.
type regionTable struct {
	byHandle   map[uint32]*region
	lastHandle uint32
	useCount   int // subscriptions and associations

	subscribed, associated regionindex.Index[*region]

	matchCache []*region // the concatenated results of the searches of subscribed since it last changed
	epoch      uint64    // incremented whenever matchCache is cleared
}

// cachedMatches is a region's range in regionTable.matchCache. It is valid for one epoch, and until the region's next commit.
type cachedMatches struct {
	valid    bool
	epoch    uint64
	from, to int
}

// maxCachedMatches bounds regionTable.matchCache, which could grow quadratically with the number of regions.
const maxCachedMatches = 1 << 20

func (t *regionTable) add(r *region) {
	if t.byHandle == nil {
		t.byHandle = map[uint32]*region{}
	}
	t.byHandle[r.handle] = r
}

// findMatchingRegions returns the subscription regions that may overlap r, sorted by
// creator. The slice is valid until any region changes.
func (x *Execution) findMatchingRegions(r *region) []*region {
	t := &x.regions
	if !r.matches.valid || r.matches.epoch != t.epoch {
		t.cacheMatches(r, x.hasDefaultRanges())
	}
	return t.matchCache[r.matches.from:r.matches.to]
}

func (t *regionTable) cacheMatches(r *region, includeDisjointDimensions bool) {
	if len(t.matchCache) > maxCachedMatches {
		t.matchCache, t.epoch = nil, t.epoch+1
	}
	from := len(t.matchCache)
	t.matchCache = t.subscribed.Search(t.matchCache, r.box, includeDisjointDimensions)
	slices.SortFunc(t.matchCache[from:], func(a, b *region) int { return compareFederateHandles(a.creator, b.creator) })
	r.matches = cachedMatches{true, t.epoch, from, len(t.matchCache)}
}

func compareFederateHandles(a, b *Federate) int { return cmp.Compare(a.Handle, b.Handle) }

func (t *regionTable) invalidateMatches() { t.matchCache, t.epoch = t.matchCache[:0], t.epoch+1 }

// commitRegion applies r.uncommittedBox and updates the indices.
func (t *regionTable) commitRegion(r *region) {
	from := r.box
	if slices.Equal(from, r.uncommittedBox) {
		return
	}
	r.box, r.matches, r.encoded, r.snapshot = slices.Clone(r.uncommittedBox), cachedMatches{}, nil, nil
	if r.subscriptionCount > 0 {
		t.subscribed.Remove(from, r.handle)
		t.subscribed.Insert(r.box, r.handle, r)
		t.invalidateMatches()
	}
	if len(r.objects) > 0 {
		t.associated.Remove(from, r.handle)
		t.associated.Insert(r.box, r.handle, r)
	}
}

func (t *regionTable) adjustSubscriptionCount(r *region, delta int) {
	before := r.subscriptionCount
	r.subscriptionCount, t.useCount = before+delta, t.useCount+delta
	if updateIndex(&t.subscribed, r, before, r.subscriptionCount) {
		t.invalidateMatches()
	}
}

func (t *regionTable) adjustAssociationCount(r *region, o *object, delta int) {
	before := len(r.objects)
	if r.objects == nil {
		r.objects = map[*object]int{}
	}
	t.useCount += delta
	r.objects[o] += delta
	if r.objects[o] == 0 {
		delete(r.objects, o)
	}
	updateIndex(&t.associated, r, before, len(r.objects))
}

// updateIndex keeps r in index while it has uses, and reports whether r was inserted or removed.
func updateIndex(index *regionindex.Index[*region], r *region, usesBefore, uses int) bool {
	if usesBefore == 0 && uses > 0 {
		index.Insert(r.box, r.handle, r)
	} else if usesBefore > 0 && uses == 0 {
		index.Remove(r.box, r.handle)
	}
	return (usesBefore == 0) != (uses == 0)
}

func (t *regionTable) checkUseLimit(addedCount int) error {
	if t.useCount+addedCount > MaxRegionUses {
		return exception.LimitExceeded.Errorf("a federation may pair regions with attributes and interaction classes %d times", MaxRegionUses)
	}
	return nil
}

// scopeChange is a federate and an object whose attributes may have entered or left its scope.
type scopeChange struct {
	federate *Federate
	object   *object
}

type scopeChanges []scopeChange

func (s scopeChanges) appendRegionObjects(f *Federate, associated *region) scopeChanges {
	for o := range associated.objects {
		if f != associated.creator {
			s = append(s, scopeChange{f, o})
		}
	}
	return s
}

// appendScopeChanges appends the scope changes that committing r would cause.
func (x *Execution) appendScopeChanges(changed scopeChanges, r *region) scopeChanges {
	if r.subscriptionCount > 0 {
		for _, associated := range x.findOverlapChanges(r, &x.regions.associated) {
			changed = changed.appendRegionObjects(r.creator, associated)
		}
	}
	if len(r.objects) > 0 {
		for _, subscribed := range x.findOverlapChanges(r, &x.regions.subscribed) {
			changed = changed.appendRegionObjects(subscribed.creator, r)
		}
	}
	return changed
}

// findOverlapChanges returns the regions that overlap either r.box or
// r.uncommittedBox, but not both. With default ranges it may return more.
func (x *Execution) findOverlapChanges(r *region, index *regionindex.Index[*region]) []*region {
	defaults := x.hasDefaultRanges()
	return slices.DeleteFunc(index.Search(index.Search(nil, r.box, defaults), r.uncommittedBox, defaults), func(other *region) bool {
		return !defaults && other.box.Overlaps(r.box) && other.box.Overlaps(r.uncommittedBox)
	})
}

func (s scopeChanges) checkReceiverCapacity(f *Federate) error {
	if i := slices.IndexFunc(s, func(s scopeChange) bool { return f.mustWaitFor(s.federate) }); i >= 0 {
		return f.blockOn(s[i].federate)
	}
	return nil
}

// applyScopeChanges is refreshObject, limited to the federates and objects that a region change affects.
func (x *Execution) applyScopeChanges(changed scopeChanges) {
	slices.SortFunc(changed, func(a, b scopeChange) int {
		return cmp.Or(cmp.Compare(a.object.handle, b.object.handle), compareFederateHandles(a.federate, b.federate))
	})
	changed = slices.Compact(changed)
	for i, s := range changed {
		x.notifyOfObject(s.federate, s.object)
		if i == len(changed)-1 || changed[i+1].object != s.object {
			x.adviseOwners(s.object)
		}
	}
}
