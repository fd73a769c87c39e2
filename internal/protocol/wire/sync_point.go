package wire

// StartPoint labels the synchronization point at which a launcher holds its federates until all are ready.
const StartPoint = "rtid.start"

// The numbers of the callbacks that open and close a synchronization point.
const (
	PointAnnounced Number = 8
	PointReached   Number = 9
)

// ParseLabel reads the label of either callback.
func ParseLabel(body []byte) string {
	label, _ := consumeBytes(body, 1)
	return string(label)
}
