package execution

import (
	"reflect"
	"slices"
	"strings"
	"testing"
)

// fieldPolicy specifies how a save treats each field of a struct.
type fieldPolicy struct {
	saved   string
	derived string // computed from the saved fields, or scratch
	kept    string // of the running execution or of a connection, and so left alone by replaceState
}

// fieldPolicies lists every struct that an execution holds through saved fields.
var fieldPolicies = map[string]fieldPolicy{
	"execution.Execution": {
		saved:   "timeKind federates lastHandle resignedFederates time syncPoints sequence deliveredCount digest switches objects reservedNames regions mom lastSave",
		derived: "isRankingCurrent rankingGeneration interactionRoutes objectRoutes attributeTemplates pool parts splitValues updatedAttributes filteredValues filteredMessage encodingCache sentRegions candidateReceivers conveyedRegions",
		kept:    "Outboxes Clock Name ScheduleTick Log model saveState lastSerial taps timeLimit",
	},
	"execution.Federate": {
		saved: "Name Type Handle interactionClasses echo objectClasses registeredCount switches time enablingRegulation asynchronous receiveOrderQueue droppedCount " +
			"timedSendCount retractable speculative excludedFromDigest totals mom",
		derived: "Resigned ForcedResignReason rank queuedBytes sentInOrder",
		kept:    "BlockedBy blockedOn checkpoints rejectedSendCount Departing Datagrams Acknowledged lateReplyCount transport ringFallbackReason outbox hasNewOutput watchesLosses saveParticipant activity Host modules view",
	},
	"execution.resignedFederate":       {saved: "handle name"},
	"execution.syncPoint":              {saved: "label tag open federates awaited failed"},
	"execution.digest":                 {saved: "receivers", derived: "scratch"},
	"execution.deliveryMode":           {saved: "timestampOrder bestEffort"},
	"execution.interactionDeclaration": {saved: "deliveryMode initialized published subscribed passive advised coverage"},
	"execution.objectDeclaration":      {saved: "published subscribed defaults publishedDirected subscribedDirected privilegeImplied advised", derived: "regionlessCache"},
	"execution.subscription":           {saved: "passive rate hertz coverage"},
	"execution.objectTable":            {saved: "list lastHandle", derived: "byHandle byName attributeCount tagBytes"},
	"execution.object":                 {saved: "handle class name registrar digestKey attributes knownInstances locallyDeleted deleted transfers associations", derived: "dropped tagBytes"},
	"execution.attribute":              {saved: "handle deliveryMode owner advisedRate"},
	"execution.knownInstance":          {saved: "federate class removed inScope lastReflected counted", derived: "discoveryIndex"},
	"execution.momState":               {saved: "federation", derived: "rti federates reportingFederates deletable modelText modelModuleCount"},
	"execution.momObject":              {saved: "object reportedValues", derived: "state"},
	"execution.momFederate":            {saved: "momObject counters period nextUpdate grantedDuration advancingDuration serial", derived: "accumulatedUntil"},
	"execution.counterKey":             {saved: "direction kind bestEffort instances"},
	"execution.messageTotals":          {saved: "sent received discovered"},
	"execution.saveLabelAndTime":       {saved: "label time timed"},
	"execution.transfer":               {saved: "attribute offer acquisitions"},
	"execution.offer":                  {saved: "tag notifiedHandles confirming"},
	"execution.acquisition":            {saved: "federate tag requestsRelease releaseRequested"},
	"execution.regionTable":            {saved: "byHandle lastHandle", derived: "useCount subscribed associated matchCache epoch"},
	"execution.region":                 {saved: "handle creator box uncommittedBox", derived: "subscriptionCount objects matches encoded snapshot"},
	"execution.coverage":               {saved: "excludesDefault regions", derived: "activeCount"},
	"execution.regionAssociation":      {saved: "attribute inEffect region"},
	"execution.retractableMessages":    {saved: "byTime", derived: "byNumber bytes"},
	"execution.message":                {saved: "messageContent deliveries sibling", derived: "storage expiry referenceCount"},
	"execution.messageContent":         {saved: "Message object valueMask associations hash receiverCount", derived: "class serial"},
	"execution.delivery":               {saved: "Node message receiver queue receiverIndex delivered"},
	"regionindex.Extent":               {saved: "Dimension Lower Upper"},
	"wire.Message":                     {saved: "Values Tag Regions Time Class Object Kind Timed BestEffort SentInOrder Retraction", derived: "ArrivedInTime"},
	"wire.Retraction":                  {saved: "Sender Number"},
	"fom.Switches": {saved: "AutoProvide ConveyRegionDesignatorSets ConveyProducingFederate AttributeScopeAdvisory AttributeRelevanceAdvisory " +
		"ObjectClassRelevanceAdvisory InteractionRelevanceAdvisory ServiceReporting ExceptionReporting DelaySubscriptionEvaluation " +
		"AdvisoriesUseKnownClass AllowRelaxedDDM NonRegulatedGrant SendServiceReportsToFile AutomaticResignAction"},
	"timesync.Coordinator": {saved: "members", derived: "outputBounds waiters"},
	"timesync.Member":      {saved: "Clock Federate Queue Constrained Constraining limit reached deliveryBound", derived: "Paused outputBoundNode waiterNode"},
	"timesync.Clock":       {saved: "Now Lookahead Regulating Advancing Mode requested sendBound"},
	"timesync.Heap":        {saved: "slots"},
	"timesync.Queue":       {saved: "fifo heap", derived: "first count head"},
	"timesync.slot":        {saved: "time node"},
	"timesync.Node":        {saved: "Name Sequence Value", derived: "Rank position"},
}

// opaqueTypes are the types of other modules.
var opaqueTypes = []string{"time.Time", "xxhash.Digest", "rtidv1.Handle"}

func TestEveryFieldHasSavePolicy(t *testing.T) {
	checkFieldPolicies(t, reflect.TypeFor[Execution](), map[reflect.Type]bool{})
}

func checkFieldPolicies(t *testing.T, fieldType reflect.Type, seen map[reflect.Type]bool) {
	name, _, _ := strings.Cut(fieldType.String(), "[")
	if seen[fieldType] || slices.Contains(opaqueTypes, name) {
		return
	}
	switch seen[fieldType] = true; fieldType.Kind() {
	case reflect.Map:
		checkFieldPolicies(t, fieldType.Key(), seen)
		checkFieldPolicies(t, fieldType.Elem(), seen)
	case reflect.Pointer, reflect.Slice, reflect.Array:
		checkFieldPolicies(t, fieldType.Elem(), seen)
	case reflect.Struct:
		checkFields(t, name, fieldType, seen)
	case reflect.Func, reflect.Interface, reflect.Chan:
		t.Errorf("a %v cannot be saved", fieldType)
	}
}

func checkFields(t *testing.T, name string, structType reflect.Type, seen map[reflect.Type]bool) {
	policy := fieldPolicies[name]
	listed := strings.Fields(policy.saved + " " + policy.derived + " " + policy.kept)
	for i := range structType.NumField() {
		switch field := structType.Field(i); {
		case !slices.Contains(listed, field.Name):
			t.Errorf("%s.%s is new: add it to save.proto and save_snapshot*.go, or to replaceState, unless it is derived; then list it in fieldPolicies", name, field.Name)
		case slices.Contains(strings.Fields(policy.saved), field.Name):
			checkFieldPolicies(t, field.Type, seen)
		}
	}
	if len(listed) > structType.NumField() {
		t.Errorf("fieldPolicies lists a field that %s does not have", name)
	}
}
