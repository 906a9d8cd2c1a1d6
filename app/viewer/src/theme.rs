//! Fonts, colours and spacing. The interface is grey with one blue accent, so that every other colour on
//! screen is data.

use std::sync::Arc;

use egui::epaint::text::VariationCoords;
use egui::style::HandleShape;
use egui::{
    Color32, Context, CornerRadius, FontData, FontDefinitions, FontFamily, FontId, Margin, Shadow, Stroke,
    Style, TextStyle, Theme, Ui, vec2,
};

pub const CORNER_RADIUS: CornerRadius = CornerRadius::same(3);
const BOLD: &str = "bold";

pub struct Colors {
    /// Around the picture.
    pub canvas: Color32,
    pub panel: Color32,
    /// Cards, tooltips and dialogs.
    pub raised: Color32,
    pub control: Color32,
    pub hovered: Color32,
    pub border: Color32,
    pub text: Color32,
    pub muted: Color32,
    pub accent: Color32,
    pub warning: Color32,
    pub bad: Color32,
    pub code_background: Color32,
    pub keyword: Color32,
    pub literal: Color32,
    pub function: Color32,
}

impl Colors {
    const DARK: Self = Self {
        canvas: rgb(0x0e0f12),
        panel: rgb(0x191b1f),
        raised: rgb(0x22252b),
        control: rgb(0x2d3138),
        hovered: rgb(0x393e47),
        border: rgb(0x2f333a),
        text: rgb(0xe6e8ec),
        muted: rgb(0x969ca8),
        accent: rgb(0x6aa9ff),
        warning: rgb(0xf0b74a),
        bad: rgb(0xff6b6b),
        code_background: rgb(0x131418),
        keyword: rgb(0xc59bff),
        literal: rgb(0xf0b074),
        function: rgb(0x86c2ff),
    };

    const LIGHT: Self = Self {
        canvas: rgb(0xdcdfe4),
        panel: rgb(0xf5f6f8),
        raised: rgb(0xffffff),
        control: rgb(0xe3e6eb),
        hovered: rgb(0xd5d9e0),
        border: rgb(0xd6dae0),
        text: rgb(0x1b1e24),
        muted: rgb(0x606775),
        accent: rgb(0x1a66d6),
        warning: rgb(0x9a6200),
        bad: rgb(0xcc2430),
        code_background: rgb(0xffffff),
        keyword: rgb(0x7a35c9),
        literal: rgb(0xa04c00),
        function: rgb(0x125bb5),
    };

    pub fn of(ui: &Ui) -> &'static Self {
        Self::of_theme(Theme::from_dark_mode(ui.visuals().dark_mode))
    }

    fn of_theme(theme: Theme) -> &'static Self {
        match theme {
            Theme::Dark => &Self::DARK,
            Theme::Light => &Self::LIGHT,
        }
    }

    /// A panel's colour with a wash of `color`, to stand behind text.
    pub fn tint(&self, color: Color32) -> Color32 {
        self.panel.lerp_to_gamma(color, 0.16)
    }
}

const fn rgb(hex: u32) -> Color32 {
    let [_, red, green, blue] = hex.to_be_bytes();
    Color32::from_rgb(red, green, blue)
}

pub fn bold(size: f32) -> FontId {
    FontId::new(size, FontFamily::Name(BOLD.into()))
}

/// Takes effect in the next pass, so call it before the first.
pub fn install(ctx: &Context) {
    ctx.set_fonts(fonts());
    for theme in [Theme::Dark, Theme::Light] {
        ctx.style_mut_of(theme, |style| {
            set_metrics(style);
            set_colors(style, Colors::of_theme(theme));
        });
    }
}

fn fonts() -> FontDefinitions {
    let mut fonts = FontDefinitions::default();
    let fallbacks = fonts.families[&FontFamily::Monospace].clone();
    for (name, family, weight) in
        [("regular", FontFamily::Proportional, 400.0), (BOLD, bold(0.0).family, 620.0)]
    {
        let mut face = FontData::from_static(damascene_fonts_inter::INTER_VARIABLE);
        face.tweak.coords = VariationCoords::new([(b"wght", weight)]);
        fonts.font_data.insert(name.into(), Arc::new(face));
        fonts.families.insert(family, [vec![name.into()], fallbacks.clone()].concat());
    }
    fonts.families.entry(FontFamily::Monospace).or_default().push("regular".into());
    fonts
}

fn set_metrics(style: &mut Style) {
    style.text_styles = [
        (TextStyle::Small, FontId::proportional(11.5)),
        (TextStyle::Body, FontId::proportional(13.0)),
        (TextStyle::Button, FontId::proportional(13.0)),
        (TextStyle::Heading, bold(16.0)),
        (TextStyle::Monospace, FontId::monospace(12.0)),
    ]
    .into();
    let spacing = &mut style.spacing;
    spacing.item_spacing = vec2(6.0, 4.0);
    spacing.button_padding = vec2(8.0, 3.0);
    spacing.interact_size = vec2(24.0, 22.0);
    spacing.menu_margin = Margin::same(9);
    spacing.slider_rail_height = 3.0;
    spacing.icon_spacing = 7.0;
    // A scroll bar gets room of its own, or it would lie over the ends of rows.
    spacing.scroll.floating_allocated_width = 8.0;
    spacing.scroll.bar_width = 6.0;
    spacing.tooltip_width = 380.0;
    style.interaction.selectable_labels = false;
    style.interaction.tooltip_delay = 0.35;
}

fn set_colors(style: &mut Style, colors: &Colors) {
    let visuals = &mut style.visuals;
    let border = Stroke::new(1.0, colors.border);
    let shadow_alpha = if visuals.dark_mode { 110 } else { 40 };
    let shadow =
        Shadow { offset: [0, 4], blur: 16, spread: 0, color: Color32::from_black_alpha(shadow_alpha) };
    visuals.panel_fill = colors.panel;
    visuals.window_fill = colors.raised;
    visuals.window_stroke = Stroke::new(1.0, colors.hovered);
    visuals.window_shadow = shadow;
    visuals.popup_shadow = shadow;
    visuals.menu_corner_radius = CornerRadius::same(8);
    visuals.extreme_bg_color = colors.code_background;
    visuals.faint_bg_color = colors.raised;
    visuals.weak_text_color = Some(colors.muted);
    visuals.hyperlink_color = colors.accent;
    visuals.warn_fg_color = colors.warning;
    visuals.error_fg_color = colors.bad;
    visuals.selection.bg_fill = colors.panel.lerp_to_gamma(colors.accent, 0.3);
    visuals.selection.stroke = Stroke::new(1.0, colors.text);
    visuals.text_cursor.blink = false;
    visuals.handle_shape = HandleShape::Circle;

    let widgets = &mut visuals.widgets;
    for (widget, fill, stroke) in [
        (&mut widgets.noninteractive, colors.panel, border),
        (&mut widgets.inactive, colors.control, Stroke::NONE),
        (&mut widgets.hovered, colors.hovered, Stroke::NONE),
        (&mut widgets.open, colors.hovered, Stroke::NONE),
        (&mut widgets.active, colors.hovered, Stroke::new(1.0, colors.accent)),
    ] {
        widget.bg_fill = fill;
        widget.weak_bg_fill = fill;
        widget.bg_stroke = stroke;
        widget.fg_stroke = Stroke::new(1.2, colors.text);
        widget.corner_radius = CORNER_RADIUS;
        widget.expansion = 0.0;
    }
}
