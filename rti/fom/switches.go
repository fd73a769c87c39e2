package fom

import (
	"slices"
	"strings"
)

// Switches holds the initial settings of a federation and its federates. A switch that the model
// omits is off, except that AdvisoriesUseKnownClass and NonRegulatedGrant are on before 1516-2025.
type Switches struct {
	AutoProvide                  bool
	ConveyRegionDesignatorSets   bool
	ConveyProducingFederate      bool
	AttributeScopeAdvisory       bool
	AttributeRelevanceAdvisory   bool
	ObjectClassRelevanceAdvisory bool
	InteractionRelevanceAdvisory bool
	ServiceReporting             bool
	ExceptionReporting           bool
	DelaySubscriptionEvaluation  bool
	AdvisoriesUseKnownClass      bool
	AllowRelaxedDDM              bool
	NonRegulatedGrant            bool
	SendServiceReportsToFile     bool
	AutomaticResignAction        ResignAction // CancelThenDeleteThenDivest unless a module sets it
}

// A ResignAction says what becomes of a resigning federate's objects and attributes.
type ResignAction int

// The resign actions, in the standard's order.
const (
	UnconditionallyDivestAttributes ResignAction = iota
	DeleteObjects
	CancelPendingOwnershipAcquisitions
	DeleteObjectsThenDivest
	CancelThenDeleteThenDivest
	NoAction
)

var resignActions = []string{
	"UnconditionallyDivestAttributes", "DeleteObjects", "CancelPendingOwnershipAcquisitions",
	"DeleteObjectsThenDivest", "CancelThenDeleteThenDivest", "NoAction",
}

func (s *Switches) indexByTag() map[string]*bool {
	return map[string]*bool{
		"autoProvide":                  &s.AutoProvide,
		"conveyRegionDesignatorSets":   &s.ConveyRegionDesignatorSets,
		"conveyProducingFederate":      &s.ConveyProducingFederate,
		"attributeScopeAdvisory":       &s.AttributeScopeAdvisory,
		"attributeRelevanceAdvisory":   &s.AttributeRelevanceAdvisory,
		"objectClassRelevanceAdvisory": &s.ObjectClassRelevanceAdvisory,
		"interactionRelevanceAdvisory": &s.InteractionRelevanceAdvisory,
		"serviceReporting":             &s.ServiceReporting,
		"exceptionReporting":           &s.ExceptionReporting,
		"delaySubscriptionEvaluation":  &s.DelaySubscriptionEvaluation,
		"advisoriesUseKnownClass":      &s.AdvisoriesUseKnownClass,
		"allowRelaxedDDM":              &s.AllowRelaxedDDM,
		"nonRegulatedGrant":            &s.NonRegulatedGrant,
		"sendServiceReportsToFile":     &s.SendServiceReportsToFile,
	}
}

// getDefaultSwitches returns the settings of omitted switches. The editions before 1516-2025
// lack two of the switches, and specify the behaviour that those have when they are on.
func getDefaultSwitches(is2025 bool) Switches {
	return Switches{AdvisoriesUseKnownClass: !is2025, NonRegulatedGrant: !is2025, AutomaticResignAction: CancelThenDeleteThenDivest}
}

// Switches returns the switches table of the first module that had one at creation, or else the edition's defaults.
func (m *Model) Switches() Switches {
	if m.switches == nil {
		return getDefaultSwitches(m.is2025)
	}
	return *m.switches
}

// offPrefix starts the entry of a switch that is off, in the list of [Switches.EncodeFlags]. No tag has a space.
const offPrefix = "no "

// EncodeFlags lists the tags of the switches that are on. A switch that is off
// is listed too, after "no ", if it is on by default before 1516-2025.
func (s *Switches) EncodeFlags() (entries []string) {
	defaults := new(getDefaultSwitches(false)).indexByTag()
	for tag, on := range s.indexByTag() {
		if *on {
			entries = append(entries, tag)
		} else if *defaults[tag] {
			entries = append(entries, offPrefix+tag)
		}
	}
	slices.Sort(entries)
	return entries
}

// DecodeFlags is the inverse of [Switches.EncodeFlags], and reports whether every entry names a switch.
// Unlisted switches have their defaults from before 1516-2025, which saves of format version 1 rely on.
func DecodeFlags(entries []string) (Switches, bool) {
	s := getDefaultSwitches(false)
	flags := s.indexByTag()
	for _, entry := range entries {
		tag, off := strings.CutPrefix(entry, offPrefix)
		if flags[tag] == nil {
			return s, false
		}
		*flags[tag] = !off
	}
	return s, true
}

// parseSwitches returns nil for a module that sets no switch.
func parseSwitches(model *element, is2025 bool) (declared *Switches, err error) {
	s := new(getDefaultSwitches(is2025))
	flags := s.indexByTag()
	for section := range model.iterateChildren("switches") {
		for _, e := range section.children {
			if flag := flags[e.tag]; flag != nil {
				declared = s
				*flag, err = isEnabled(e)
			} else if e.tag == "automaticResignAction" {
				declared = s
				s.AutomaticResignAction, err = parseResignAction(e)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return declared, nil
}

// getSwitchValue returns a switch's value: an XML attribute since 2010, its text before.
func getSwitchValue(e *element, tag string) string {
	return e.getField(tag).text + strings.TrimSpace(e.text)
}

func isEnabled(e *element) (bool, error) {
	word := getSwitchValue(e, "isEnabled")
	switch strings.ToLower(word) {
	case "true", "1", "enabled":
		return true, nil
	case "false", "0", "disabled", "na", "":
		return false, nil
	}
	return false, e.errorf("unknown setting %q of %s: expected true or false", word, e.tag)
}

func parseResignAction(e *element) (ResignAction, error) {
	word := getSwitchValue(e, "resignAction")
	if word == "" { // the schema's default for the resignAction attribute
		return NoAction, nil
	}
	folded := spellingNormalizer.Replace(strings.ToLower(word))
	if i := slices.IndexFunc(resignActions, func(name string) bool { return strings.ToLower(name) == folded }); i >= 0 {
		return ResignAction(i), nil
	}
	return 0, e.errorf("unknown resign action %q: expected one such as CancelThenDeleteThenDivest or NoAction", word)
}
