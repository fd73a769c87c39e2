// The messages of proto/rtid/admin/v1 as they arrive in JSON, where a 64-bit count is a string.
declare namespace Admin {
  type Count = string;
  interface Overview { node: string; nodes: Node[]; federations: Federation[] }
  interface Node { name: string; address: string; version: string; uptimeSeconds: number; draining: boolean; fault: string }
  interface Time { seconds: number; text: string }
  interface Federation {
    name: string; node: string; time?: Time; federates: Federate[]; messages: Count; messagesPerSecond: number;
    speed: number; objects: Count; paused: boolean; stopAt?: Time; pace: number; why: Why;
    incarnation: string; state: string; requestedPace: number;
  }
  interface Why { sentence: string; cause: string; blockers: string[]; chain: string[]; seconds: number; stalled: boolean }
  interface Federate {
    name: string; type: string; node: string; carrier: string; whyNotRings: string; connected: boolean;
    time?: Time; lookahead?: Time; requested?: Time; regulating: boolean; constrained: boolean;
    waitsFor: string; point: string; activity: string; cause: string; stillSeconds: number; unachievedPoints: string[];
    backlogBytes: Count; heldMessages: Count; heldBytes: Count; sent: Count; received: Count;
    sentPerSecond: number; receivedPerSecond: number; dropped: Count;
  }
  interface Traffic { flows: Flow[]; seconds: number; messages: Message[]; skipped: Count; unlisted: Count }
  interface Flow { sender: string; class: string; receiver: string; messages: Count; bytes: Count }
  interface Message {
    sender: string; receiver: string; class: string; kind: string; object: string; time?: Time;
    timestampOrder: boolean; bestEffort: boolean; tag: string; values: Value[]; bytes: Count;
  }
  interface Value { name: string; dataType: string; text: string; fault: string; raw: string; size: Count }
  interface Model { objectClasses: Class[]; interactionClasses: Class[]; dataTypes: DataType[] }
  interface Class {
    name: string; parent: string; semantics: string; declared: boolean; members: Member[];
    timestampOrder: boolean; bestEffort: boolean; publishers: string[]; subscribers: string[];
  }
  interface Member { name: string; dataType: string; timestampOrder: boolean; bestEffort: boolean }
  interface DataType {
    name: string; kind: string; semantics: string; declared: boolean; units: string; of: string; bits: number;
    encoding: string; cardinality: string; parts: Part[];
  }
  interface Part { name: string; dataType: string; values: string; semantics: string }
}
