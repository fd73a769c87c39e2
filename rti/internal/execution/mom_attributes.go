package execution

import (
	"slices"

	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/rti/fom"
	"github.com/rtid/rtid/timesync"
)

const rtiVersion = "rtid"

func getStaticValues(f *Federate) namedValues {
	return namedValues{
		"HLAfederateHandle":          encodeHandle(f.Handle),
		"HLAfederateName":            encodeText(f.Name),
		"HLAfederateType":            encodeText(f.Type),
		"HLAfederateHost":            encodeText(f.Host),
		"HLARTIversion":              encodeText(rtiVersion),
		"HLAFOMmoduleDesignatorList": encodeList(f.modules, encodeDesignator),
	}
}

func encodeDesignator(module fom.Source) []byte { return encodeText(module.Name) }

type federateState struct {
	constrained, regulating, asynchronous, advancing bool
	activity                                         int
	switches                                         fom.Switches
}

func (x *Execution) getFederateState(f *Federate) federateState {
	return federateState{f.time.Constrained, f.isRegulating(), f.asynchronous, f.time.Advancing && !f.enablingRegulation, x.getActivity(), f.switches}
}

// getActivity returns an HLAfederateState.
func (x *Execution) getActivity() int {
	const active, saving, restoring = 1, 3, 5
	switch {
	case x.saveState.checkNotSaving() != nil:
		return saving
	case x.saveState.checkNotRestoring() != nil:
		return restoring
	}
	return active
}

// getSwitchesByName maps the MOM's attribute and parameter names to a federate's switches.
func getSwitchesByName(s *fom.Switches) map[string]*bool {
	return map[string]*bool{
		"HLAobjectClassRelevanceAdvisory": &s.ObjectClassRelevanceAdvisory,
		"HLAattributeRelevanceAdvisory":   &s.AttributeRelevanceAdvisory,
		"HLAattributeScopeAdvisory":       &s.AttributeScopeAdvisory,
		"HLAinteractionRelevanceAdvisory": &s.InteractionRelevanceAdvisory,
		"HLAconveyRegionDesignatorSets":   &s.ConveyRegionDesignatorSets,
		"HLAconveyProducingFederate":      &s.ConveyProducingFederate,
		"HLAserviceReporting":             &s.ServiceReporting,
		"HLAexceptionReporting":           &s.ExceptionReporting,
		"HLAsendServiceReportsToFile":     &s.SendServiceReportsToFile,
	}
}

func (x *Execution) getConditionalValues(f *Federate) namedValues {
	s := x.getFederateState(f)
	v := namedValues{
		"HLAtimeConstrained":       encodeBool(s.constrained),
		"HLAtimeRegulating":        encodeBool(s.regulating),
		"HLAasynchronousDelivery":  encodeBool(s.asynchronous),
		"HLAfederateState":         encodeCount(s.activity),
		"HLAtimeManagerState":      encodeBool(s.advancing),
		"HLAautomaticResignAction": encodeCount(x.getFirstResignAction() + uint32(s.switches.AutomaticResignAction)),
		"HLAreportServiceFile":     encodeText(""),
	}
	for name, on := range getSwitchesByName(&s.switches) {
		v[name] = encodeBool(*on)
	}
	return v
}

func (x *Execution) getPeriodicValues(f *Federate) namedValues {
	state, lookahead := f.mom, timesync.Never
	state.accumulateTime(x.Clock())
	if f.isRegulating() {
		lookahead = f.time.ActualLookahead()
	}
	return namedValues{
		"HLAlogicalTime":                     encodeTime(f.time.Now),
		"HLAlookahead":                       encodeTime(lookahead),
		"HLAGALT":                            encodeTime(x.time.GALT(f.time)),
		"HLALITS":                            encodeTime(x.getLITS(f)),
		"HLAROlength":                        encodeCount(f.receiveOrderQueue.Len()),
		"HLATSOlength":                       encodeCount(f.time.Queue.Len()),
		"HLAupdatesSent":                     encodeCount(f.totals.sent[wire.Update]),
		"HLAreflectionsReceived":             encodeCount(f.totals.received[wire.Update]),
		"HLAinteractionsSent":                encodeCount(f.totals.sent[wire.Interaction]),
		"HLAinteractionsReceived":            encodeCount(f.totals.received[wire.Interaction]),
		"HLAdirectedInteractionsSent":        encodeCount(f.totals.sent[wire.Directed]),
		"HLAdirectedInteractionsReceived":    encodeCount(f.totals.received[wire.Directed]),
		"HLAobjectInstancesDeleted":          encodeCount(f.totals.sent[wire.Deletion]),
		"HLAobjectInstancesRemoved":          encodeCount(f.totals.received[wire.Deletion]),
		"HLAobjectInstancesRegistered":       encodeCount(f.registeredCount),
		"HLAobjectInstancesDiscovered":       encodeCount(f.totals.discovered),
		"HLAobjectInstancesThatCanBeDeleted": encodeCount(x.countDeletableObjects(f).sum()),
		"HLAobjectInstancesUpdated":          encodeCount(state.counters[counterKey{direction: outbound, instances: true}].sum()),
		"HLAobjectInstancesReflected":        encodeCount(state.counters[counterKey{direction: inbound, instances: true}].sum()),
		"HLAtimeGrantedTime":                 encodeCount(state.grantedDuration.Milliseconds()),
		"HLAtimeAdvancingTime":               encodeCount(state.advancingDuration.Milliseconds()),
	}
}

func (x *Execution) getStaticFederationValues() namedValues {
	return namedValues{
		"HLAfederationName":              encodeText(x.Name),
		"HLARTIversion":                  encodeText(rtiVersion),
		"HLAMIMdesignator":               encodeDesignator(x.getMIM()),
		"HLAtimeImplementationName":      encodeText(x.timeKind.String()),
		"HLAadvisoriesUseKnownClass":     encodeBool(x.switches.AdvisoriesUseKnownClass),
		"HLAdelaySubscriptionEvaluation": encodeBool(x.switches.DelaySubscriptionEvaluation),
		"HLAnonRegulatedGrant":           encodeBool(x.switches.NonRegulatedGrant),
		"HLAallowRelaxedDDM":             encodeBool(x.switches.AllowRelaxedDDM),
	}
}

// getMIM returns the MIM's source, which has no text if the MIM is built in.
func (x *Execution) getMIM() fom.Source {
	if sources := x.model.Sources(); len(sources) > 0 && sources[0].MIM {
		return sources[0]
	}
	return fom.Source{Name: fom.StandardMIM}
}

func (x *Execution) listModules() []fom.Source {
	return slices.DeleteFunc(slices.Clone(x.model.Sources()), func(s fom.Source) bool { return s.MIM })
}

// saveLabelAndTime is a save's label and time. It has neither if there is no such save.
type saveLabelAndTime struct {
	label string
	time  timesync.Time
	timed bool
}

func (s *scheduledSave) getLabelAndTime() saveLabelAndTime {
	if s == nil {
		return saveLabelAndTime{}
	}
	return s.saveLabelAndTime
}

func (m saveLabelAndTime) encodeTime() []byte {
	if !m.timed {
		return encodeTime(timesync.Never)
	}
	return encodeTime(m.time)
}

type federationState struct {
	federateCount, moduleCount int
	lastHandle                 uint32
	autoProvide                bool
	lastSave, nextSave         saveLabelAndTime
}

func (x *Execution) getFederationState() federationState {
	return federationState{len(x.federates), len(x.model.Sources()), x.lastHandle, x.switches.AutoProvide, x.lastSave, x.saveState.scheduled.getLabelAndTime()}
}

const modelAttribute = "HLAcurrentFDD"

func (x *Execution) getModelText() []byte {
	m, modules := x.mom, len(x.model.Sources())
	if m.modelText == nil || m.modelModuleCount != modules {
		m.modelText, m.modelModuleCount = encodeText(x.model.Text()), modules
	}
	return m.modelText
}

func (x *Execution) getConditionalFederationValues() namedValues {
	s := x.getFederationState()
	return namedValues{
		"HLAfederatesInFederation":   encodeList(x.federates, func(f *Federate) []byte { return encodeHandle(f.Handle) }),
		"HLAFOMmoduleDesignatorList": encodeList(x.listModules(), encodeDesignator),
		modelAttribute:               x.getModelText(),
		"HLAlastSaveName":            encodeText(s.lastSave.label),
		"HLAlastSaveTime":            s.lastSave.encodeTime(),
		"HLAnextSaveName":            encodeText(s.nextSave.label),
		"HLAnextSaveTime":            s.nextSave.encodeTime(),
		"HLAautoProvide":             encodeBool(s.autoProvide),
	}
}
