package simtest

import (
	"sync"

	"github.com/rtid/rtid/rti/fom"
)

const moduleText = `<objectModel xmlns="http://standards.ieee.org/IEEE1516-2010">
  <objects><objectClass name="HLAobjectRoot">
    <objectClass name="Thing"><attribute name="Place" transportation="HLAreliable" order="TimeStamp"/></objectClass>
  </objectClass></objects>
  <interactions><interactionClass name="HLAinteractionRoot">
    <interactionClass name="Order" transportation="HLAreliable" order="TimeStamp"><parameter name="Load"/></interactionClass>
    <interactionClass name="Report" transportation="HLAreliable" order="TimeStamp"><parameter name="Load"/></interactionClass>
    <interactionClass name="Rumour" transportation="HLAbestEffort" order="Receive"><parameter name="Load"/></interactionClass>
    <interactionClass name="Shout" dimensions="East" transportation="HLAreliable" order="TimeStamp"><parameter name="Load"/></interactionClass>
  </interactionClass></interactions>
  <dimensions><dimension name="East" upperBound="100"/></dimensions>
</objectModel>`

// class is an interaction class with the parameter that the simulation uses, or an object class with its attribute.
type class struct {
	name          string
	handle, field uint32
}

// modelHandles holds the handles that any federation with the module assigns.
type modelHandles struct {
	module                                      *fom.Module
	order, report, bestEffort, regional, object class
	east                                        uint32
	// Of the management model.
	federate, requestPublications, publications, federateLost, forceResign class
	resignAction                                                           uint32
}

var getModel = sync.OnceValue(func() *modelHandles {
	module := must(fom.Parse("simulated.xml", []byte(moduleText)))
	m := must(fom.New(module))
	interaction := func(name, parameter string) class {
		c := m.InteractionClass(name)
		return class{name, uint32(c.Handle), uint32(c.Parameter(parameter).Handle)}
	}
	object := func(name, attribute string) class {
		c := m.ObjectClass(name)
		return class{name, uint32(c.Handle), uint32(c.Attribute(attribute).Handle)}
	}
	const prefix, forceResign = "HLAmanager.HLAfederate.", "HLAservice.HLAresignFederationExecution"
	return &modelHandles{
		module: module, object: object("Thing", "Place"), east: uint32(m.Dimension("East").Handle),
		order: interaction("Order", "Load"), report: interaction("Report", "Load"), bestEffort: interaction("Rumour", "Load"), regional: interaction("Shout", "Load"),
		federate:            object("HLAmanager.HLAfederate", "HLAlogicalTime"),
		requestPublications: interaction(prefix+"HLArequest.HLArequestPublications", "HLAfederate"),
		publications:        interaction(prefix+"HLAreport.HLAreportInteractionPublication", "HLAfederate"),
		federateLost:        interaction(prefix+"HLAreport.HLAreportFederateLost", "HLAfederate"),
		forceResign:         interaction(prefix+forceResign, "HLAfederate"),
		resignAction:        interaction(prefix+forceResign, "HLAresignAction").field,
	}
})

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
