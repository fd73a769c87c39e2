package execution

const (
	// MaxFederates bounds the federates of one federation.
	MaxFederates = 4096
	// MaxPoints bounds the synchronization points that are open at once.
	MaxPoints = 1024
	// MaxOwnershipTagBytes bounds the tag of an ownership call, which is kept until the transfer ends.
	MaxOwnershipTagBytes = 64 << 10
	// MaxObjects bounds the objects of one federation, and also its reserved names.
	MaxObjects = 1 << 20
	// MaxAttributes bounds the attributes of all those objects.
	MaxAttributes = 1 << 24
	// MaxRegions bounds the regions of one federation.
	MaxRegions = 1 << 20
	// MaxRegionDimensions bounds the dimensions of one region.
	MaxRegionDimensions = 32
	// MaxRegionUses bounds the pairs of a region and an attribute or interaction class, for updates and subscriptions together.
	MaxRegionUses = 1 << 22
	// BacklogBytes is the outbox size at which a federate's senders are blocked.
	BacklogBytes = 1 << 20
	// departureBytes replaces BacklogBytes for the last calls of a disconnected federate.
	departureBytes = 64 << 20
	// checkpointBytes is the output between two checkpoint callbacks.
	checkpointBytes = 4 << 20
	// maxUnacknowledgedCheckpoints is the count at which a client's buffer blocks its senders.
	maxUnacknowledgedCheckpoints = 4
	// HeldBytes is the size of the messages queued for one receiver's advance at which its senders are
	// blocked. It also bounds the size of one sender's retractable messages.
	HeldBytes = 64 << 20
	// MaxHeldBytes replaces HeldBytes for a sender that cannot be blocked without a deadlock. Past it, sends are rejected.
	MaxHeldBytes = 2 * HeldBytes
	// MaxSaveBytes bounds a saved federation.
	MaxSaveBytes = 1 << 30
	// messageOverhead is the size in bytes of a queued message, excluding its payload.
	messageOverhead = 320
	// deliveryOverhead is the size in bytes of a retractable message's record for one receiver.
	deliveryOverhead = 80
)
