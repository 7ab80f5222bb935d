//! Labels that Fortran and C share: leaves, expressions, cpp and the frame of directives.

macro_rules! common_rows {
    ($next:ident $($rows:tt)*) => { $next! { $($rows)*
        File = Spec::new(Role::File, ""),
        /// A statement or region that did not parse, as its tokens.
        Unparsed = statement("` `"),
        Token = piece("$").literal("text"),
        /// Marks a construct whose END is missing, or stands under another cpp condition.
        Unclosed = piece(""),

        Name = piece("$").name("name"),
        Integer = piece("$").literal("value"),
        Real = piece("$").literal("value"),
        Binary = piece("@ $ @").syntax("op"),
        Unary = piece("$@").syntax("op"),
        Parentheses = piece("(@)"),
        /// An array element, section, substring or function call: only declarations tell which.
        Apply = piece("@(`, `)"),
        Range = piece("`:`"),
        Colon = piece(":"),
        Omitted = piece(""),
        Star = piece("*"),
        /// The arguments of a macro that turns them into a string, as written.
        MacroText = piece("$").literal("text"),

        CppConditional = construct("", "#endif"),
        CppBranch = branch("if $").literal("condition"),
        CppElse = branch("else"),
        /// Lines behind a sentinel such as `!$`, which only some builds compile.
        SentinelBranch = branch("").syntax("sentinel"),
        CppDefine = declaration("#define $").name("name"),
        CppParameters = piece("(`, `)"),
        CppUndef = declaration("#undef $").name("name"),
        CppInclude = declaration("#include $").literal("path"),
        CppOther = statement("#$").literal("text"),
        /// A conditional in the middle of a statement.
        InlineConditional = piece("").ends("#endif"),
        InlineBranch = piece("if $").literal("condition"),
        InlineElse = piece("else"),
        InlineSentinel = piece("").syntax("sentinel"),
        /// Any other cpp line in the middle of a statement.
        InlineCpp = piece("#$").literal("text"),
        /// A comma beside a cpp line, where its side of that line matters.
        Comma = piece(","),
        /// An expression that cpp lines cut into pieces.
        Splice = piece("` `"),
        Operator = piece("$").syntax("op"),

        /// The arguments of a directive itself, as in `critical(name)`.
        DirectiveArguments = clause(""),
        /// What stands before the colon in a clause.
        Modifiers = piece("`, `:"),
        /// What stands after the colon in `linear` and `aligned`.
        TrailingModifiers = piece(": `, `"),
        Keyword = piece("$").syntax("word"),
        Trait = piece("@={`, `}"),
        TypedName = piece("@ :: @"),
        Binding = piece("@ = @"),
        /// A directive as the argument of a clause.
        NestedDirective = piece("$~ ` `").syntax("name"),
        /// A macro where a clause should stand.
        MacroClause = clause("$~(`, `)").name("name"),
        /// An END directive whose construct begins in another block.
        DirectiveEnd = directive("").syntax("directive"),
        /// An OpenMP or OpenACC directive that breaks its grammar, as its tokens.
        DirectiveError = directive("").syntax("family"),
        /// A directive of a family that the table lacks, as its tokens.
        OtherDirective = directive("").name("family"),
        /// A line for an adjoint compiler, for f2py or for a tool that the user declares, as its tokens.
        ToolDirective = directive("").name("sentinel"),
    } };
}
