package graphfile

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/rtid/rtid/cmd/rtid/internal/yamlfile"
	"github.com/rtid/rtid/internal/base/textio"
	"github.com/rtid/rtid/timesync/partition"
)

// A line may have baseLineBytes, plus neighbourBytes for each neighbour that the header allows. maxLineBytes fits ten million neighbours.
const (
	baseLineBytes  = 1 << 20
	neighbourBytes = 64
	maxLineBytes   = 256 << 20
)

// maxExcessEdges is how many edges beyond the header's count are read, in order to report a more specific error.
const maxExcessEdges = 1 << 20

// metisReader reads the format of METIS: a header, and then a line for each vertex with its neighbours, counted from 1.
type metisReader struct {
	partition.Graph
	lines          *textio.Scanner
	firstBlankLine int
	numbers        []int64

	headerLine, vertexCount, edgeCount int
	hasSizes, hasLoads, hasWeights     bool
	vertexLines                        []int32 // the line number of each vertex
	// Links holds the edges as their lower endpoints list them, sorted. For each vertex, matched is the index in Links
	// of its first edge that the higher endpoint has not yet listed, and end is the index after its last edge.
	matched, end []int32
}

func readMETIS(text io.Reader) (partition.Graph, error) {
	r := &metisReader{lines: textio.NewScanner(text, baseLineBytes)}
	if err := r.lines.ForEachLine(r.shouldSkip, r.readLine); err != nil {
		return r.Graph, yamlfile.WithLine(r.lines.LineNumber, err)
	}
	return r.Graph, r.checkComplete()
}

func (r *metisReader) expectsVertex() bool { return len(r.Loads) < r.vertexCount }

func (r *metisReader) shouldSkip(line []byte) bool {
	return bytes.HasPrefix(line, []byte("%")) || len(line) == 0 && (!r.expectsVertex() || r.hasLoads || r.hasSizes)
}

func (r *metisReader) readLine(line []byte) error {
	switch err := r.parseNumbers(line); {
	case err != nil:
		return err
	case r.headerLine == 0:
		return r.readHeader()
	case !r.expectsVertex():
		return fmt.Errorf("the header on line %d promises %d vertices, and this is one more%s", r.headerLine, r.vertexCount, r.getBlankLineHint())
	}
	if len(line) == 0 {
		r.firstBlankLine = cmp.Or(r.firstBlankLine, r.lines.LineNumber)
	}
	return r.readVertex(int32(len(r.Loads)), r.numbers)
}

func (r *metisReader) parseNumbers(line []byte) error {
	r.numbers = r.numbers[:0]
	for field := range bytes.FieldsSeq(line) {
		number, err := strconv.Atoi(string(field))
		if err != nil {
			return fmt.Errorf("%.40q is not a whole number; this is read as a METIS graph, since its name does not end in .yaml", field)
		}
		if len(r.numbers) > 2*(r.vertexCount+maxExcessEdges) {
			return fmt.Errorf("the line lists more neighbours than the %d vertices", r.vertexCount)
		}
		r.numbers = append(r.numbers, int64(number))
	}
	return nil
}

func (r *metisReader) readHeader() error {
	if len(r.numbers) < 2 || len(r.numbers) > 4 {
		return fmt.Errorf("the header has %d numbers, not the counts of vertices and edges and perhaps a format", len(r.numbers))
	}
	var header [4]int64
	copy(header[:], r.numbers)
	switch {
	case header[0] < 1 || header[0] > partition.MaxModels || header[1] < 0 || header[1] > partition.MaxLinks:
		return fmt.Errorf("%d vertices and %d edges are outside the limits of 1 to %d and 0 to %d", header[0], header[1], partition.MaxModels, partition.MaxLinks)
	case !slices.Contains([]int64{0, 1, 10, 11, 100, 101, 110, 111}, header[2]):
		return fmt.Errorf("the format is %d, not up to three digits of 0 or 1", header[2])
	case header[3] != 0 && header[3] != 1:
		return fmt.Errorf("each vertex has %d weights, but only one load can be balanced", header[3])
	}
	r.headerLine, r.vertexCount, r.edgeCount = r.lines.LineNumber, int(header[0]), int(header[1])
	r.hasSizes, r.hasLoads, r.hasWeights = header[2]/100 == 1, header[2]/10%10 == 1, header[2]%10 == 1
	r.lines.MaxBytes = int(min(baseLineBytes+neighbourBytes*min(header[0], header[1]), maxLineBytes))
	r.Links = make([]partition.Link, 0, min(r.edgeCount, 1<<23)) // capped, because the header is untrusted
	return nil
}

func (r *metisReader) readVertex(v int32, numbers []int64) error {
	load := int64(1)
	if r.hasSizes {
		numbers = numbers[1:]
	}
	if r.hasLoads && len(numbers) == 0 {
		return fmt.Errorf("vertex %d has no weight", v+1)
	} else if r.hasLoads {
		load, numbers = numbers[0], numbers[1:]
	}
	if load < 0 {
		return fmt.Errorf("vertex %d has the negative weight %d", v+1, load)
	}
	start := len(r.Links)
	r.Loads, r.vertexLines = append(r.Loads, float64(load)), append(r.vertexLines, int32(r.lines.LineNumber))
	if err := r.readEdges(v, numbers); err != nil {
		return err
	}
	r.matched, r.end = append(r.matched, int32(start)), append(r.end, int32(len(r.Links)))
	vertexLinks := r.Links[start:]
	slices.SortFunc(vertexLinks, func(a, b partition.Link) int { return cmp.Compare(a.B, b.B) })
	for i := 1; i < len(vertexLinks); i++ {
		if vertexLinks[i].B == vertexLinks[i-1].B {
			return fmt.Errorf("vertex %d lists %d twice", v+1, vertexLinks[i].B+1)
		}
	}
	return nil
}

func (r *metisReader) readEdges(v int32, numbers []int64) error {
	for len(numbers) > 0 {
		to, weight := numbers[0], int64(1)
		numbers = numbers[1:]
		if r.hasWeights && len(numbers) == 0 {
			return fmt.Errorf("the edge from vertex %d to %d has no weight", v+1, to)
		} else if r.hasWeights {
			weight, numbers = numbers[0], numbers[1:]
		}
		switch link := (partition.Link{A: v, B: int32(to - 1), Weight: float64(weight)}); {
		case to < 1 || to > int64(r.vertexCount):
			return fmt.Errorf("vertex %d lists %d, but the vertices are 1 to %d", v+1, to, r.vertexCount)
		case weight < 0:
			return fmt.Errorf("the edge from vertex %d to %d has the negative weight %d", v+1, to, weight)
		case link.B == v:
			return fmt.Errorf("vertex %d lists itself%s", v+1, r.getBlankLineHint())
		case len(r.Links) > r.edgeCount+maxExcessEdges:
			return yamlfile.ErrorAt(r.headerLine, "the header promises %d edges, but there are over %d", r.edgeCount, r.edgeCount+maxExcessEdges)
		case link.B > v:
			r.Links = append(r.Links, link)
		default:
			if err := r.matchReverseEdge(link); err != nil {
				return err
			}
		}
	}
	return nil
}

// matchReverseEdge finds an edge among those of its lower endpoint. Lookups arrive in the order in which those edges are sorted.
func (r *metisReader) matchReverseEdge(reverse partition.Link) error {
	i := r.matched[reverse.B]
	switch {
	case i > 0 && r.Links[i-1].A == reverse.B && r.Links[i-1].B == reverse.A:
		return fmt.Errorf("vertex %d lists %d twice", reverse.A+1, reverse.B+1)
	case i == r.end[reverse.B] || r.Links[i].B > reverse.A:
		return r.newAsymmetryError(reverse)
	case r.Links[i].B < reverse.A:
		return r.newAsymmetryError(r.Links[i])
	case r.Links[i].Weight != reverse.Weight:
		return fmt.Errorf("the edge from vertex %d to %d weighs %.0f here, but %.0f on line %d", reverse.A+1, reverse.B+1, reverse.Weight, r.Links[i].Weight, r.vertexLines[reverse.B])
	}
	r.matched[reverse.B]++
	return nil
}

func (r *metisReader) newAsymmetryError(l partition.Link) error {
	return yamlfile.ErrorAt(int(r.vertexLines[l.A]), "vertex %d lists %d, but vertex %d on line %d does not list %d%s", l.A+1, l.B+1, l.B+1, r.vertexLines[l.B], l.A+1, r.getBlankLineHint())
}

func (r *metisReader) getBlankLineHint() string {
	if r.firstBlankLine == 0 {
		return ""
	}
	return fmt.Sprintf(" (a blank line, such as line %d, is a vertex without edges)", r.firstBlankLine)
}

func (r *metisReader) checkComplete() error {
	if r.headerLine == 0 {
		return yamlfile.ErrorAt(1, "the file is empty")
	}
	if len(r.Loads) < r.vertexCount {
		return yamlfile.ErrorAt(r.headerLine, "the header promises %d vertices, but the file ends after %d", r.vertexCount, len(r.Loads))
	}
	for v, i := range r.matched {
		if i < r.end[v] {
			return r.newAsymmetryError(r.Links[i])
		}
	}
	if len(r.Links) != r.edgeCount {
		return yamlfile.ErrorAt(r.headerLine, "the header promises %d edges, but there are %d", r.edgeCount, len(r.Links))
	}
	return nil
}
