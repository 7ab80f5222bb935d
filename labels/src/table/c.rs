//! C's labels. IF, calls and the plain operators use the labels that Fortran has for them.
//!
//! Where a node's tokens depart from its layout, its `form` holds them, with `@` for each child.

macro_rules! c_rows {
    ($next:ident $($rows:tt)*) => { $next! { $($rows)*
        CFunction = unit("` `", ""),
        /// Statements within another's own tokens, such as the declarations of K&R parameters.
        CStatements = piece(""),
        CLinkage = construct("extern @", ""),
        CBlock = construct("", ""),
        CFor = construct("for @", ""),
        CForHeader = c_form(Role::Piece, "(@; @; @)"),
        CWhile = construct("while (@)", ""),
        CDoWhile = construct("while (@);", ""),
        /// A macro with a block after it, as in `FOREACH(x, list) { ... }`.
        CMacroLoop = construct("@", ""),
        CSwitch = construct("switch (@)", ""),
        CCase = branch("case @:"),
        CDefault = branch("default:"),
        /// Marks a body without braces where braces might change what a macro or cpp line does.
        CUnbraced = piece(""),

        CDeclaration = c_form(Role::Declaration, "@~ `, `").ends(";"),
        CTypedef = c_form(Role::Declaration, "typedef @ `, `").ends(";"),
        CExpression = c_form(Role::Statement, "``").ends(";"),
        CReturn = c_form(Role::Statement, "return~ @").ends(";"),
        CBreak = c_form(Role::Statement, "break").ends(";"),
        CContinue = c_form(Role::Statement, "continue").ends(";"),
        CGoto = c_form(Role::Statement, "goto @").ends(";"),
        CLabel = c_form(Role::Statement, "@:"),
        /// Any other statement, or one that cpp lines cut.
        CStatement = c_form(Role::Statement, ""),

        CType = c_form(Role::Piece, "` `"),
        CTypeName = piece("$").name("name"),
        /// A macro among the specifiers of a declaration.
        CAnnotation = piece("$~ ` `").name("name"),
        CAggregate = c_form(Role::Piece, "struct ` `"),
        /// The fields of a structure, or the statements of a GNU statement expression.
        CMembers = piece(""),
        CEnumerators = c_form(Role::Piece, "{`, `}"),
        CInitialized = c_form(Role::Piece, "@ = @"),
        CPointer = c_form(Role::Piece, "*` `"),
        CArray = c_form(Role::Piece, "@[` `]"),
        CSignature = c_form(Role::Piece, "@@"),
        CParameters = c_form(Role::Piece, "(`, `)"),
        CParameter = c_form(Role::Piece, "@~ `, `"),
        CAttribute = c_form(Role::Piece, ""),

        CAssignment = piece("@ $ @").syntax("op"),
        CUpdate = c_form(Role::Piece, "@++"),
        CConditional = c_form(Role::Piece, "@ ? @ : @"),
        CComma = c_form(Role::Piece, "@, @"),
        CCast = c_form(Role::Piece, "(@)@"),
        CSizeof = c_form(Role::Piece, "sizeof(@)"),
        CSubscript = c_form(Role::Piece, "@[@]"),
        CMember = piece("@$@").syntax("op"),
        CField = piece("$").name("name"),
        CLabelName = piece("$").name("name"),
        CInitializers = c_form(Role::Piece, "{`, `}"),
        /// A string or character constant, with its quotes.
        CText = piece("$").literal("value"),
        /// Any other piece.
        CForm = c_form(Role::Piece, "` `"),
    } };
}
