package partition

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"math"
	"slices"
)

// Draw returns an SVG picture of the ring and the parts of a mapping of graph. The models' names are
// optional. Above [MaxRing] models, each dot stands for a group of closely linked ones in one part.
func Draw(graph Graph, mapping Result, names []string) ([]byte, error) {
	if len(mapping.Loads) > MaxRing {
		return nil, fmt.Errorf("a drawing has room for %d parts, not %d", MaxRing, len(mapping.Loads))
	}
	d := drawing{graph: graph.compile(), mapping: mapping, parts: mapping.Parts, ring: slices.Concat(mapping.Clusters...), names: names}
	if d.ring == nil {
		d.coarsenForDrawing()
	}
	d.draw()
	return d.Bytes(), nil
}

type drawing struct {
	bytes.Buffer
	*graph
	mapping     Result
	parts, ring []int32
	names       []string
	angles      []float64
}

// The layout, in pixels.
const (
	centre, radius = 400.0, 280.0
	legendLeft     = 2 * centre
	legendRows     = 32
	legendWidth    = 190
	// drawnVertexCount is about how many dots stand for a large graph.
	drawnVertexCount = 96
)

// coarsenForDrawing replaces a large graph by groups, and orders each part's groups in a ring.
func (d *drawing) coarsenForDrawing() {
	clusterOf, r := make([]int32, d.size()), new(random)
	d.parts, d.names = nil, nil
	for part := range int32(len(d.mapping.Loads)) {
		sub, members := d.extractSubgraph(d.mapping.Parts, part)
		groups, first := sub.groupVertices(max(1, drawnVertexCount/len(d.mapping.Loads)), r), int32(len(d.parts))
		for i, v := range members {
			clusterOf[v] = first + groups.clusterOf[i]
		}
		for _, group := range groups.findRing(fullSearch, r) {
			d.ring, d.parts = append(d.ring, first+group), append(d.parts, part)
		}
	}
	d.graph = d.contract(clusterOf, len(d.parts))
}

func (d *drawing) draw() {
	d.angles = make([]float64, d.size())
	for i, v := range d.ring {
		d.angles[v] = 2*math.Pi*(float64(i)+0.5)/float64(len(d.ring)) - math.Pi/2
	}
	width := legendLeft + legendWidth*float64((len(d.mapping.Loads)+legendRows-1)/legendRows)
	fmt.Fprintf(d, `<svg xmlns="http://www.w3.org/2000/svg" width="%v" height="%v" viewBox="0 0 %[1]v %[2]v" font-family="sans-serif" font-size="13">`+"\n", width, 2*centre)
	fmt.Fprintln(d, `<rect width="100%" height="100%" fill="white"/>`)
	fmt.Fprintf(d, `<circle cx="%v" cy="%[1]v" r="%v" fill="none" stroke="#ccc" stroke-dasharray="2 5"/>`+"\n", centre, radius)
	d.drawLinks()
	d.drawVertices()
	d.drawLegend()
	fmt.Fprintln(d, "</svg>")
}

func convertPolar(angle, distance float64) (x, y float64) {
	return centre + distance*math.Cos(angle), centre + distance*math.Sin(angle)
}

// getColour steps by the golden angle, which keeps any number of parts apart.
func getColour(part int32) string {
	return fmt.Sprintf("hsl(%d,70%%,%d%%)", (210+part*137)%360, 40+part%3*6)
}

// drawLinks bends each link inwards, the more the further apart its ends are.
func (d *drawing) drawLinks() {
	var strongest int32
	for _, a := range d.arcs {
		strongest = max(strongest, a.weight)
	}
	for v := range int32(d.size()) {
		for _, a := range d.getArcs(v) {
			if a.to > v {
				d.drawLink(v, a.to, float64(a.weight)/float64(strongest))
			}
		}
	}
}

func (d *drawing) drawLink(a, b int32, strength float64) {
	stroke := `stroke="#444" stroke-dasharray="5 4"`
	if d.parts[a] == d.parts[b] {
		stroke = `stroke="` + getColour(d.parts[a]) + `"`
	}
	turn := math.Remainder(d.angles[b]-d.angles[a], 2*math.Pi)
	x1, y1 := convertPolar(d.angles[a], radius)
	x2, y2 := convertPolar(d.angles[b], radius)
	x, y := convertPolar(d.angles[a]+turn/2, radius*math.Pow(1-math.Abs(turn)/math.Pi, 2))
	fmt.Fprintf(d, `<path d="M%.1f %.1fQ%.1f %.1f %.1f %.1f" fill="none" %s stroke-width="%.1f" opacity="0.7"/>`+"\n", x1, y1, x, y, x2, y2, stroke, 0.4+3*strength)
}

func (d *drawing) drawVertices() {
	spacing, heaviest := 2*math.Pi*radius/float64(d.size()), float64(slices.Max(d.loads))
	for _, v := range d.ring {
		x, y := convertPolar(d.angles[v], radius)
		size := max(2, min(16, spacing/2)*math.Sqrt(float64(d.loads[v])/heaviest))
		fmt.Fprintf(d, `<circle cx="%.1f" cy="%.1f" r="%.1f" fill="%s"/>`+"\n", x, y, size, getColour(d.parts[v]))
		if int(v) < len(d.names) {
			d.drawName(v, min(13, spacing))
		}
	}
}

func (d *drawing) drawName(v int32, size float64) {
	x, y := convertPolar(d.angles[v], radius+22)
	degrees, anchor := d.angles[v]*180/math.Pi, "start"
	if x < centre {
		degrees, anchor = degrees-180, "end"
	}
	fmt.Fprintf(d, `<text transform="translate(%.1f %.1f) rotate(%.1f)" dy="0.35em" text-anchor="%s" font-size="%.1f">`, x, y, degrees, anchor, size)
	_ = xml.EscapeText(d, []byte(d.names[v])) // a buffer does not fail
	fmt.Fprintln(d, "</text>")
}

func (d *drawing) drawLegend() {
	fmt.Fprintf(d, `<text x="20" y="28" font-size="15">Cut %.8g (dashed), imbalance %.1f%%</text>`+"\n", d.mapping.Cut, 100*d.mapping.Imbalance)
	for part, load := range d.mapping.Loads {
		x, y := legendLeft+float64(part/legendRows*legendWidth), 50+part%legendRows*23
		fmt.Fprintf(d, `<circle cx="%v" cy="%d" r="6" fill="%s"/><text x="%v" y="%[2]d" dy="0.35em">part %[5]d: load %.6g</text>`+"\n", x, y, getColour(int32(part)), x+14, part, load)
	}
}
