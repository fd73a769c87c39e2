package launcher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/rtid/rtid/cmd/rtid/internal/federationfile"
	"github.com/rtid/rtid/cmd/rtid/internal/recorder"
	"github.com/rtid/rtid/internal/protocol/recordfile"
	"github.com/rtid/rtid/shmadapter"
)

// getRunSettings leaves out of the hash the settings that a replay takes from the recording.
func getRunSettings(file federationfile.File) *recordfile.RunSettings {
	settings := &recordfile.RunSettings{Seed: file.Network.Seed, Until: file.Network.Until}
	file.Network.Seed, file.Network.Until, file.Network.Start = 0, 0, time.Time{}
	settings.Hash = xxhash.Sum64(file.Fingerprint())
	return settings
}

// adoptRecordedSettings gives the replay the recorded seed and start, and ends it no later than the recorded run.
func (r *run) adoptRecordedSettings() {
	network, header := &r.file.Network, r.replayState.script.Header
	recorded := header.Settings
	if recorded == nil {
		return
	}
	if network.Seed != recorded.Seed {
		r.console.printNotice("the replay uses the recorded seed %d, not the file's %d", recorded.Seed, network.Seed)
		network.Seed = recorded.Seed
	}
	if !header.Start.Equal(cmp.Or(network.Start, shmadapter.DefaultStart())) {
		r.console.printNotice("the replay uses the recorded start %s, not the file's", header.Start.Format(time.RFC3339Nano))
		network.Start = header.Start
	}
	if network.Until > recorded.Until {
		r.console.printNotice("the replay ends at the recorded until %v, not the file's %v", recorded.Until, network.Until)
		network.Until, r.console.until = recorded.Until, recorded.Until
	}
	r.replayState.settingsDiffer = r.settings.Hash != recorded.Hash
	r.settings.Seed, r.settings.Until = network.Seed, network.Until
	if r.replayState.settingsDiffer {
		r.console.printNotice("the file's members, links, timing or modules differ from those with which %s was recorded", r.Replay.Recording)
	}
}

// recordReplay records to a temporary file, since the user's --record may be absent, or a pipe.
func (r *run) recordReplay(ctx context.Context) error {
	if r.replayState == nil {
		return nil
	}
	file, err := os.CreateTemp("", "rtid-replay-*.rec")
	if err != nil {
		return fmt.Errorf("a replay is recorded in the temporary directory, for comparison: %w", err)
	}
	r.replayState.replayedPath = file.Name()
	if err := file.Close(); err != nil {
		return err
	}
	return r.startRecorder(ctx, recorder.Files{Recording: file.Name(), Force: true})
}

// findDivergence returns the first delivery in which a finished replay differs from its recording, or nil.
// Replays exist to try edited programs, so a divergence is an error only if the file's settings differ too.
func (r *run) findDivergence(ctx context.Context) (*recordfile.Difference, error) {
	if r.replayState == nil {
		return nil, nil
	}
	comparison, err := recordfile.Diff(ctx, r.Replay.Recording, r.replayState.replayedPath, func(error) {}) // loadReplay has reported a truncated recording
	if err != nil || comparison.Equal {
		return nil, err
	}
	first := comparison.First
	if first.B == nil && first.Time > r.getEndTime() {
		r.console.printNotice("the replay equals the recording up to until %v, and the recording goes on", r.file.Network.Until)
		return nil, nil
	}
	report := fmt.Sprintf("the replay diverges from %s at message %d to %q\n  recorded: %s\n  replayed: %s",
		r.Replay.Recording, first.Number, first.Receiver, recordfile.FormatLine(first.A), recordfile.FormatLine(first.B))
	if r.replayState.settingsDiffer {
		return nil, errors.New(report)
	}
	r.console.printNotice("%s", report)
	if r.replayState.script.Settings == nil {
		r.console.printNotice("%s does not hold its seed, so the replay used the file's seed %d", r.Replay.Recording, r.file.Network.Seed)
	}
	return first, nil
}
