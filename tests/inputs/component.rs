//! The smallest plugin that gives a chosen description, so that each takes no time to compile.

use serde_json::Value;

/// From `{name, version, tools: [{name, description, inputSchema, outputSchema?}], needs, catalog}`,
/// where each need is `[capability, detail]`. Every call succeeds with no content.
pub fn describing(description: &Value) -> Vec<u8> {
    let mut memory = Memory(vec![0; 16]);
    let items = |field: &str| description[field].as_array().unwrap().iter();
    let tools = items("tools").map(|tool| {
        let [name, text, input, output] =
            ["name", "description", "inputSchema", "outputSchema"].map(|it| memory.text(&tool[it]));
        let (no_title, no_hints, has_output) = ([0; 3], [0; 2], !tool["outputSchema"].is_null());
        [&name[..], &no_title, &text, &input, &[has_output.into()], &output, &no_hints].concat()
    });
    let tools = tools.collect();
    let needs = items("needs").map(|need| [memory.text(&need[0]), memory.text(&need[1])].concat());
    let needs = needs.collect();
    let [name, version, catalog] =
        ["name", "version", "catalog"].map(|it| memory.text(&description[it]));
    let record = [name, version, memory.list(tools), memory.list(needs)].concat();
    let [record, catalog] = [record, catalog.to_vec()].map(|words| memory.list(vec![words])[0]);

    let (data, free) = (memory.0.iter().map(|byte| format!("\\{byte:02x}")), memory.0.len());
    let fields = format!(
        r#"(memory (export "memory") {pages})
        (func (export "realloc") (param i32 i32 i32 i32) (result i32) i32.const {free})
        (func (export "describe") (result i32) i32.const {record})
        (func (export "catalog") (result i32) i32.const {catalog})
        (func (export "call") (param i32 i32 i32 i32) (result i32) i32.const 0)
        (data (i32.const 0) "{data}")"#,
        pages = (free >> 16) + 16,
        data = data.collect::<String>(),
    );
    wat::parse_str(format!("(component (core module $module {fields}) {CONTRACT})")).unwrap()
}

/// In the layout of the canonical ABI. Its first bytes stay zero, which reads as `ok([])`.
struct Memory(Vec<u8>);

impl Memory {
    /// A string as it is, and any other value as JSON.
    fn text(&mut self, value: &Value) -> [u32; 2] {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        [self.place(text.bytes()), text.len() as u32]
    }

    fn list(&mut self, records: Vec<Vec<u32>>) -> [u32; 2] {
        [self.place(records.concat().into_iter().flat_map(u32::to_le_bytes)), records.len() as u32]
    }

    fn place(&mut self, bytes: impl Iterator<Item = u8>) -> u32 {
        let at = self.0.len();
        self.0.extend(bytes);
        self.0.resize(self.0.len().next_multiple_of(4), 0);
        at as u32
    }
}

const CONTRACT: &str = r#"
    (core instance $core (instantiate $module))
    (alias core export $core "memory" (core memory $memory))
    (alias core export $core "realloc" (core func $realloc))
    (type $hints (record
        (field "read-only" (option bool)) (field "destructive" (option bool))
        (field "idempotent" (option bool)) (field "open-world" (option bool))))
    (type $tool (record
        (field "name" string) (field "title" (option string)) (field "description" string)
        (field "input-schema" string) (field "output-schema" (option string)) (field "hints" $hints)))
    (type $need (record (field "capability" string) (field "detail" string)))
    (type $description (record
        (field "name" string) (field "version" string)
        (field "tools" (list $tool)) (field "needs" (list $need))))
    (type $value (variant (case "text" string) (case "json" string)))
    (type $argument (record (field "name" string) (field "value" $value)))
    (type $media (record (field "mime-type" string) (field "data" (list u8))))
    (type $content (variant
        (case "text" string) (case "json" string) (case "image" $media) (case "audio" $media)
        (case "block" string)))
    (func $describe (result $description) (canon lift (core func $core "describe") (memory $memory)))
    (func $catalog (result string) (canon lift (core func $core "catalog") (memory $memory)))
    (func $call (param "tool" string) (param "arguments" (list $argument))
        (result (result (list $content) (error string)))
        (canon lift (core func $core "call") (memory $memory) (realloc $realloc)))
    (instance $tools
        (export "hints" (type $hints)) (export "tool" (type $tool)) (export "need" (type $need))
        (export "description" (type $description)) (export "value" (type $value))
        (export "argument" (type $argument)) (export "media" (type $media))
        (export "content" (type $content))
        (export "describe" (func $describe)) (export "call" (func $call)))
    (instance $catalog (export "describe" (func $catalog)))
    (export "pegboard:plugin/tools@0.1.0" (instance $tools))
    (export "pegboard:plugin/catalog@0.1.0" (instance $catalog))
"#;
