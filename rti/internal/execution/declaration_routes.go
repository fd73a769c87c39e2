package execution

import (
	"slices"

	"github.com/rtid/rtid/rti/fom"
)

// route lists the subscribers of a class or of its superclasses.
type route struct {
	valid                    bool
	subscribers              []*Federate
	defaultRegionSubscribers []*Federate // the subset with a subscription in the default region
}

// routeTable is indexed by class and filled on demand. Clear it when subscriptions change.
type routeTable []route

func (r *routeTable) getEntry(class fom.Handle) *route {
	if missing := int(class) + 1 - len(*r); missing > 0 {
		*r = append(*r, make(routeTable, missing)...)
	}
	return &(*r)[class]
}

func (x *Execution) newRoute(subscribes, usesDefaultRegion func(*Federate) bool) route {
	all := slices.DeleteFunc(slices.Clone(x.federates), func(f *Federate) bool { return !subscribes(f) })
	return route{true, all, slices.DeleteFunc(slices.Clone(all), func(f *Federate) bool { return !usesDefaultRegion(f) })}
}

func (x *Execution) getInteractionRoute(class *fom.InteractionClass) *route {
	r := x.interactionRoutes.getEntry(class.Handle)
	if !r.valid {
		*r = x.newRoute(
			func(f *Federate) bool { return f.findSubscribedClass(class) != nil },
			func(f *Federate) bool {
				return f.interactionClasses[f.findSubscribedClass(class).Handle].coverage.includesDefaultRegion()
			})
	}
	return r
}

func (x *Execution) getInteractionSubscribers(class *fom.InteractionClass) []*Federate {
	if h := int(class.Handle); h < len(x.interactionRoutes) && x.interactionRoutes[h].valid {
		return x.interactionRoutes[h].subscribers // the fast path, which avoids a large stack frame in every send
	}
	return x.getInteractionRoute(class).subscribers
}

// refreshInteractionSubscriptions must be called after any change to interaction subscriptions.
func (x *Execution) refreshInteractionSubscriptions() {
	clear(x.interactionRoutes)
	x.adviseOnClasses()
}

func (x *Execution) getObjectRoute(class fom.Handle) *route {
	r := x.objectRoutes.getEntry(class)
	if !r.valid {
		*r = x.newRoute(
			func(f *Federate) bool { return x.findDiscoveryClass(f, class) != 0 },
			func(f *Federate) bool { return f.subscribesInDefaultRegion(x.model.ObjectClassAt(class)) })
	}
	return r
}

// getObjectSubscribers returns the federates that could discover an instance of class.
func (x *Execution) getObjectSubscribers(class fom.Handle) []*Federate {
	return x.getObjectRoute(class).subscribers
}

func (f *Federate) subscribesInDefaultRegion(class *fom.ObjectClass) bool {
	for ; class != nil; class = class.Parent {
		for _, s := range f.getObjectDeclaration(class.Handle).subscribed {
			if s.coverage.includesDefaultRegion() {
				return true
			}
		}
	}
	return false
}
