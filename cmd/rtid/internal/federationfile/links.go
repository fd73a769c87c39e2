package federationfile

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/rtid/rtid/cmd/rtid/internal/yamlfile"
	"github.com/rtid/rtid/shmadapter"
)

func (r *reader) readLink(node *yaml.Node) error {
	n := &r.Network
	if len(n.Links) == maxLinks {
		return fmt.Errorf("the file is over the limit of %d links", maxLinks)
	}
	link := shmadapter.Link{Latency: cmp.Or(n.Latency, r.step)}
	lines, err := yamlfile.ReadKeys(node, "a link", []yamlfile.Key{
		yamlfile.Required("between", func(pair *yaml.Node) error { return readGroupPair(pair, &link.Between) }),
		yamlfile.Optional("latency", yamlfile.ParseInto(&link.Latency, parseDuration)),
		yamlfile.Optional("jitter", yamlfile.ParseInto(&link.Jitter, parseJitter)),
		yamlfile.Optional("loss", yamlfile.ParseInto(&link.Loss, parseProbability)),
	})
	n.Links, r.linkLines = append(n.Links, link), append(r.linkLines, lines)
	return err
}

func (r *reader) checkLinks() error {
	for i, lines := range r.linkLines {
		if field, err := r.Network.CheckLink(i); err != nil {
			return yamlfile.ErrorAt(lines.GetLine(field), "%s: %v", field, err)
		}
	}
	return nil
}

func readGroupPair(node *yaml.Node, pair *[2]string) error {
	items := yamlfile.AsList(node)
	if len(items) != 2 {
		return errors.New("it takes two groups, such as [A, B]")
	}
	return cmp.Or(yamlfile.ParseInto(&pair[0], parseName)(items[0]), yamlfile.ParseInto(&pair[1], parseName)(items[1]))
}

func parseJitter(text string) (time.Duration, error) {
	if d, err := time.ParseDuration(text); err == nil && d == 0 {
		return 0, nil
	}
	return parseDuration(text)
}

// parseProbability rejects a bare 1, which could mean 1% or 100%.
func parseProbability(text string) (float64, error) {
	number, percent := strings.CutSuffix(text, "%")
	probability, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if percent {
		probability /= 100
	}
	if err != nil || !(probability >= 0 && (probability < 1 || percent && probability == 1)) {
		return 0, fmt.Errorf("%.60q is neither a percentage up to 100%%, such as 2%%, nor a fraction below 1, such as 0.02", text)
	}
	return probability, nil
}
