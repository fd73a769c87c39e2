package pdes

// maxSpinSkips is the maximum number of waits that sleep without spinning between two spin attempts.
const maxSpinSkips = 255

// spinBackoff is an exponential backoff for spinning that keeps failing. On a busy host, the awaited worker may need this
// core, and spinning would only delay it.
type spinBackoff struct{ penalty, skips int }

// trySpin calls spin unless the backoff skips this attempt, and reports whether spin ran and succeeded.
func (p *spinBackoff) trySpin(spin func() bool) bool {
	switch {
	case p.skips > 0:
		p.skips--
	case spin():
		p.penalty = 0
		return true
	default:
		p.skips, p.penalty = p.penalty, min(2*p.penalty+1, maxSpinSkips)
	}
	return false
}
