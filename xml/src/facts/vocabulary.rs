//! The classes and properties of facts. The XML Schema and the RDF vocabulary are made from this table.

pub const NAMESPACE: &str = "urn:fortdiff:vocabulary:";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Datatype {
    Text,
    Integer,
    /// The identifier of another fact, or of a node.
    Reference,
}

macro_rules! properties {
    ($($property:ident $name:literal $datatype:ident $about:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Property { $($property,)* }

        const PROPERTIES: &[(&str, Datatype, &str)] = &[$(($name, Datatype::$datatype, $about),)*];
    };
}

properties! {
    ArgumentCount "argumentCount" Integer "How many arguments the call has.",
    Attributes "attributes" Text "The attributes in a declaration, between commas.",
    Author "author" Text "The author's name.",
    Bytes "bytes" Text "How much a transfer moves, as a formula.",
    Call "call" Reference "The call that may reach the target.",
    Callee "callee" Text "What is called.",
    Certainty "certainty" Text "certain, or possible where values are not known.",
    Clause "clause" Reference "The clause that has the argument.",
    Commit "commit" Reference "The commit that made the change.",
    Comparison "comparison" Reference "The comparison of two versions that this belongs to.",
    Count "count" Text "How often a transfer runs in one call, as a formula.",
    Date "date" Text "The author date, in ISO 8601.",
    Depth "depth" Integer "1 for an outermost loop, 2 for a loop in it, and so on.",
    Directive "directive" Reference "The directive that has the clause.",
    EndLine "endLine" Integer "The last line.",
    Error "error" Text "Why the file could not be read or compared.",
    Family "family" Text "openmp, openacc, ocl, vendor or other.",
    FileChange "fileChange" Reference "The changed file that this is about.",
    Fingerprint "fingerprint" Text "Names a finding within its file, whatever its line.",
    Form "form" Text "free or fixed.",
    FormatVersion "formatVersion" Integer "The version of this vocabulary and of its identifiers.",
    Governs "governs" Reference "The loop that the directive applies to.",
    Hash "hash" Text "The commit's hash.",
    Help "help" Text "How to fix what was found.",
    Host "host" Reference "The unit that contains this one.",
    Key "key" Text "The role of an OCL argument, such as m or array0.",
    Kind "kind" Text "The kind of a named change; flow, anti or output; load or store; breaking, compatible or added; program or procedure.",
    Language "language" Text "fortran, c, text or other.",
    Line "line" Integer "The first line, counted from 1.",
    Lines "lines" Integer "How many lines the file has.",
    Loop "loop" Reference "The innermost loop around this.",
    Lower "lower" Text "The first value of the loop variable.",
    MergeParent "mergeParent" Reference "The second parent of a merge.",
    Message "message" Text "What was found.",
    Module "module" Text "The module that is used.",
    Name "name" Text "A name, in lower case for Fortran.",
    New "new" Reference "The version or the node after the change.",
    NewLine "newLine" Integer "The line after the change.",
    NewPath "newPath" Text "The path after the change.",
    Nodes "nodes" Integer "How many nodes the edit covers.",
    Obstacle "obstacle" Text "What keeps a loop from being parallel, or from being known to be.",
    Old "old" Reference "The version or the node before the change.",
    OldLine "oldLine" Integer "The line before the change.",
    OldPath "oldPath" Text "The path before the change.",
    Only "only" Text "messages, if nothing else differs.",
    Op "op" Text "insert, delete, update or move.",
    Parallelism "parallelism" Text "parallel, sequential or unknown.",
    Parent "parent" Reference "The commit's first parent.",
    Path "path" Text "The file's path.",
    Position "position" Integer "The place among the clause's arguments, counted from 0.",
    Private "private" Text "The variables that could be private, between commas.",
    Reductions "reductions" Text "The reductions, such as +:total, between commas.",
    Rule "rule" Text "The rule that made the finding.",
    Severity "severity" Text "error, warning or note.",
    Shape "shape" Text "The declared dimensions.",
    SinkLine "sinkLine" Integer "The line of the later access.",
    SourceLine "sourceLine" Integer "The line of the earlier access.",
    State "state" Text "introduced or fixed.",
    Step "step" Text "What each iteration adds to the loop variable; in C, the expression that does so.",
    Subject "subject" Text "The first line of the commit message.",
    Summary "summary" Text "The change in one sentence.",
    Tag "tag" Text "The tag of the node in the syntax tree.",
    Target "target" Reference "A procedure that is called.",
    Text "text" Text "Canonical source, without any statements under it.",
    Through "through" Text "What a unit calls or uses, and so on to what changed, between > signs.",
    Type "type" Text "The declared type.",
    Unit "unit" Reference "The innermost program unit around this.",
    UnitChange "unitChange" Reference "The edited unit that this is about.",
    Unparsed "unparsed" Integer "How many statements did not parse.",
    Upper "upper" Text "The limit of the loop variable; in C, the loop's test.",
    Variable "variable" Text "The loop variable, or the variable that this is about.",
    Vector "vector" Text "The distances or directions from the outermost loop on, between commas.",
    Verdict "verdict" Text "identical, cosmetic, equivalent, directives, rounding or changed.",
    Version "version" Reference "The content of a file that this belongs to.",
    Witness "witness" Text "Concrete iterations or values that show a finding.",
}

impl Property {
    pub fn name(self) -> &'static str {
        PROPERTIES[self as usize].0
    }

    pub fn datatype(self) -> Datatype {
        PROPERTIES[self as usize].1
    }

    pub fn about(self) -> &'static str {
        PROPERTIES[self as usize].2
    }
}

#[derive(Debug)]
pub struct Class {
    pub name: &'static str,
    pub about: &'static str,
    pub properties: &'static [Property],
}

macro_rules! classes {
    ($($constant:ident $name:literal [$($property:ident)*] $about:literal,)*) => {
        $(pub const $constant: &Class = &Class { name: $name, about: $about, properties: &[$(Property::$property),*] };)*

        pub const CLASSES: &[&Class] = &[$($constant),*];
    };
}

classes! {
    EXPORT "Export" [FormatVersion] "The export itself.",
    FILE "File" [Path Version Error] "A path and the content found there.",
    VERSION "Version" [Language Form Lines Unparsed] "One content of a source file, wherever it stands.",
    UNIT "Unit" [Version Host Line EndLine Tag Name] "A module, procedure or main program.",
    LOOP "Loop" [Version Unit Loop Line EndLine Tag Text Depth Variable Lower Upper Step] "A loop.",
    DIRECTIVE "Directive" [Version Unit Loop Line EndLine Tag Text Family Governs] "A compiler directive.",
    CLAUSE "Clause" [Directive Tag Text] "A clause, an OCL specifier or a vendor's hint.",
    ARGUMENT "Argument" [Clause Position Key Text] "An argument of a clause.",
    CALL "Call" [Version Unit Loop Line Callee ArgumentCount] "A CALL statement, or a call in C.",
    CALL_TARGET "CallTarget" [Call Unit Target Name] "An edge of the call graph: a procedure that a call may reach, by its qualified name too.",
    USE "Use" [Version Unit Loop Line Module Text] "A USE statement.",
    DECLARATION "Declaration" [Version Unit Loop Line Name Type Shape Attributes] "One name in a type declaration.",
    COMMIT "Commit" [Hash Parent MergeParent Author Date Subject Verdict] "A commit, compared with its first parent.",
    FILE_CHANGE "FileChange" [Commit OldPath NewPath Language Verdict Error Comparison] "A file that differs.",
    COMPARISON "Comparison" [Old New] "Two versions that were compared.",
    MAPPING "Mapping" [Comparison Old New] "An old node and the new one that it became; an inserted or deleted node has one side.",
    EDIT "Edit" [Comparison Op Nodes Tag Old New OldLine NewLine Unit] "One edit of the script.",
    CHANGE "Change" [FileChange Kind Unit Line Summary] "A named change.",
    UNIT_CHANGE "UnitChange" [FileChange Old New Name Verdict Only] "A unit with edits of its own.",
    CONDITION "Condition" [UnitChange Text OldLine NewLine] "The unit behaves as before in any run in which none of these is true at its line.",
    AFFECTED "Affected" [Commit Name Path Kind Through] "A unit whose results a change can reach.",
    INTERFACE_CHANGE "InterfaceChange" [Kind Name Summary] "A change to the public interface.",
    FINDING "Finding" [FileChange Version Rule Severity State Variable Unit Line Message Witness Help Fingerprint] "What the analyses found in a version, or in only one of two.",
    LOOP_ANALYSIS "LoopAnalysis" [Loop Line Variable Parallelism Obstacle Private Reductions] "Whether a loop is parallel.",
    DEPENDENCE "Dependence" [Loop Kind Variable SourceLine SinkLine Vector Certainty] "A dependence that a loop carries.",
    TRANSFER "Transfer" [Version Unit Line Kind Variable Count Bytes] "A copy between host and device.",
}
