package execution

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/rti/fom"
)

// trafficRequests holds the requests that are answered with one report for each transportation.
var trafficRequests = map[string]struct {
	direction     direction
	kind          wire.Kind
	readParameter string
}{
	"UpdatesSent":                  {outbound, wire.Update, "HLAupdateCounts"},
	"ReflectionsReceived":          {inbound, wire.Update, "HLAreflectCounts"},
	"InteractionsSent":             {outbound, wire.Interaction, "HLAinteractionCounts"},
	"InteractionsReceived":         {inbound, wire.Interaction, "HLAinteractionCounts"},
	"DirectedInteractionsSent":     {outbound, wire.Directed, "HLAinteractionCounts"},
	"DirectedInteractionsReceived": {inbound, wire.Directed, "HLAinteractionCounts"},
}

// executeRequest executes the request named "HLArequest" + reportName. Most responses are named "HLAreport" + reportName.
func (x *Execution) executeRequest(f *Federate, p *parameterReader, reportName string) error {
	var report namedValues
	switch reportName {
	case "Publications":
		x.reportPublications(f)
	case "Subscriptions":
		x.reportSubscriptions(f)
	case "ObjectInstancesThatCanBeDeleted":
		report = namedValues{"HLAobjectInstanceCounts": x.countDeletableObjects(f).encode()}
	case "ObjectInstancesUpdated":
		report = namedValues{"HLAobjectInstanceCounts": f.mom.counters[counterKey{direction: outbound, instances: true}].encode()}
	case "ObjectInstancesReflected":
		report = namedValues{"HLAobjectInstanceCounts": f.mom.counters[counterKey{direction: inbound, instances: true}].encode()}
	case "ObjectInstanceInformation":
		report = x.buildObjectReport(f, uint32(decodeHandle(p.readHandle("HLAobjectInstance"))))
	case "FOMmoduleData":
		report = p.buildModuleReport(f.modules)
	default:
		x.reportTraffic(f, reportName)
	}
	if report != nil && p.err == nil {
		x.sendFederateReport(f.Handle, reportName, report)
	}
	return p.err
}

func (x *Execution) reportTraffic(f *Federate, reportName string) {
	t := trafficRequests[reportName]
	for _, bestEffort := range []bool{false, true} {
		counts := f.mom.counters[counterKey{direction: t.direction, kind: t.kind, bestEffort: bestEffort}]
		x.sendFederateReport(f.Handle, reportName, namedValues{"HLAtransportation": x.encodeTransportation(bestEffort), t.readParameter: counts.encode()})
	}
}

func (x *Execution) buildObjectReport(f *Federate, handle uint32) namedValues {
	report := namedValues{"HLAobjectInstance": encodeHandle(handle)}
	var owned []fom.Handle
	if o, k, err := x.findKnownObject(f, handle); err == nil && !o.dropped {
		report["HLAregisteredClass"], report["HLAknownClass"] = encodeHandle(o.class), encodeHandle(k.class)
		for _, a := range o.attributes {
			if a.owner == f {
				owned = append(owned, a.handle)
			}
		}
	}
	report["HLAownedInstanceAttributeList"] = encodeHandles(owned)
	return report
}

func (p *parameterReader) buildModuleReport(modules []fom.Source) namedValues {
	i := p.readEnum("HLAFOMmoduleIndicator", 0, len(modules))
	if p.err != nil {
		return nil
	}
	return namedValues{"HLAFOMmoduleIndicator": encodeCount(i), "HLAFOMmoduleData": encodeText(modules[i].Text)}
}

func (x *Execution) reportPublications(f *Federate) {
	x.reportByClass(f, "ObjectClassPublication", func(declared *objectDeclaration) []namedValues {
		return buildHandleListReports("HLAattributeList", declared.published)
	})
	x.reportByClass(f, "DirectedInteractionPublication", func(declared *objectDeclaration) []namedValues {
		return buildHandleListReports("HLAinteractionClassList", declared.publishedDirected)
	})
	published := f.filterInteractionClasses(func(declared *interactionDeclaration) bool { return declared.published })
	x.sendFederateReport(f.Handle, "InteractionPublication", namedValues{"HLAinteractionClassList": encodeHandles(published)})
}

func (x *Execution) reportSubscriptions(f *Federate) {
	x.reportByClass(f, "ObjectClassSubscription", buildSubscriptionReports)
	x.reportByClass(f, "DirectedInteractionSubscription", func(declared *objectDeclaration) []namedValues {
		return buildHandleListReports("HLAinteractionClassList", declared.subscribedDirected)
	})
	subscribed := f.filterInteractionClasses(func(declared *interactionDeclaration) bool { return declared.subscribed })
	list := encodeList(subscribed, func(h fom.Handle) []byte {
		return encodeRecord(encodeHandle(h), encodeBool(!f.interactionClasses[h].passive || f.interactionClasses[h].coverage.hasActiveRegion()))
	})
	x.sendFederateReport(f.Handle, "InteractionSubscription", namedValues{"HLAinteractionClassList": list})
}

func (f *Federate) filterInteractionClasses(isSelected func(*interactionDeclaration) bool) (handles []fom.Handle) {
	for h := range f.interactionClasses {
		if isSelected(&f.interactionClasses[h]) {
			handles = append(handles, fom.Handle(h))
		}
	}
	return handles
}

func buildHandleListReports(parameter string, set map[fom.Handle]bool) []namedValues {
	if len(set) == 0 {
		return nil
	}
	return []namedValues{{parameter: encodeHandles(slices.Sorted(maps.Keys(set)))}}
}

// buildSubscriptionReports returns one report for each combination of passivity and update rate among a class's subscribed attributes.
func buildSubscriptionReports(declared *objectDeclaration) (reports []namedValues) {
	type subscriptionOptions struct {
		passive bool
		rate    string
	}
	var groups handleGroups[subscriptionOptions]
	for _, h := range slices.Sorted(maps.Keys(declared.subscribed)) {
		groups.add(subscriptionOptions{!declared.subscribed[h].isActive(), cmp.Or(declared.subscribed[h].rate, fom.DefaultUpdateRate)}, h)
	}
	for _, g := range groups {
		reports = append(reports, namedValues{"HLAactive": encodeBool(!g.key.passive), "HLAmaxUpdateRate": encodeText(g.key.rate), "HLAattributeList": encodeHandles(g.handles)})
	}
	return reports
}

// reportByClass sends the reports for each object class, or a single report with a class count of 0.
func (x *Execution) reportByClass(f *Federate, reportName string, buildReports func(*objectDeclaration) []namedValues) {
	var reports []namedValues
	for h, declared := range f.objectClasses {
		if declared == nil {
			continue
		}
		for _, report := range buildReports(declared) {
			report["HLAobjectClass"], reports = encodeHandle(uint32(h)), append(reports, report)
		}
	}
	if len(reports) == 0 {
		x.sendFederateReport(f.Handle, reportName, namedValues{"HLAnumberOfClasses": encodeCount(0)})
	}
	for _, report := range reports {
		report["HLAnumberOfClasses"] = encodeCount(len(reports))
		x.sendFederateReport(f.Handle, reportName, report)
	}
}

func (x *Execution) executeFederationInteraction(p *parameterReader, name string) error {
	var reportName string
	var report namedValues
	switch name {
	case "HLAsetSwitches":
		if on := p.readOptionalFlag("HLAautoProvide", x.switches.AutoProvide); p.err == nil {
			x.switches.AutoProvide = on
		}
		return p.err
	case "HLArequestSynchronizationPoints":
		reportName, report = "SynchronizationPoints", namedValues{"HLAsyncPoints": encodeList(x.syncPoints, func(p *syncPoint) []byte { return encodeText(p.label) })}
	case "HLArequestSynchronizationPointStatus":
		return x.reportPoints(p)
	case "HLArequestFOMmoduleData":
		reportName, report = "FOMmoduleData", p.buildModuleReport(x.listModules())
	default:
		reportName, report = "MIMdata", namedValues{"HLAMIMdata": encodeText(cmp.Or(x.getMIM().Text, fom.StandardMIMText()))}
	}
	if p.err == nil {
		x.sendFederationReport(reportName, report)
	}
	return p.err
}

// reportPoints reports on the named point, or on each: the request of 2010 has no name.
func (x *Execution) reportPoints(p *parameterReader) error {
	points := x.syncPoints
	if p.has("HLAsyncPointName") {
		label := p.readText("HLAsyncPointName")
		points = []*syncPoint{cmp.Or(x.findPoint(label), &syncPoint{label: label})}
		if p.err != nil {
			return p.err
		}
	}
	for _, point := range points {
		x.sendFederationReport("SynchronizationPointStatus", namedValues{"HLAsyncPointName": encodeText(point.label), "HLAsyncPointFederates": encodeList(point.federates, point.encodeStatus)})
	}
	return nil
}

func (p *syncPoint) encodeStatus(f *Federate) []byte {
	const moving, waiting = 2, 3
	if p.awaited[f] {
		return encodeRecord(encodeHandle(f.Handle), encodeCount(moving))
	}
	return encodeRecord(encodeHandle(f.Handle), encodeCount(waiting))
}
